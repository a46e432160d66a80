// A headless Chromium that reaches only the loopback interface.
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import path from "node:path";

export const ROOT = path.resolve(import.meta.dirname, "../../..");
export const PATIENCE = Number(process.env.NNEF_TEST_PATIENCE ?? 120_000);
/** Loads a package that the extension has installed. */
export const requireOfExtension = createRequire(`${ROOT}/vscode-extension/`);

const OFFLINE = [
  ...["background-networking", "component-update", "gpu", "quic", "sync"].map((feature) => `--disable-${feature}`),
  "--no-first-run",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

export function launchBrowser() {
  const executablePath = execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
  return requireOfExtension("playwright-core").chromium.launch({ executablePath, args: OFFLINE });
}

/** An item of the graph view, by the name of a block or an output, or the tensor that a statement assigns. */
export const itemSelector = (name) => `.item:is([aria-label="${name}"], [aria-label^="${name} = "])`;
