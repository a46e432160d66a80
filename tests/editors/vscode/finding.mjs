// Scenarios in which the extension has to find the server, or install it.
import assert from "node:assert/strict";
import fs from "node:fs";
import { createRequire } from "node:module";
import { ROOT } from "./browser.mjs";
import { eventually, withWorkbench, write } from "./workbench.mjs";

const { createVSIX } = createRequire(`${ROOT}/vscode-extension/`)("@vscode/vsce");

/** A program that leaves a mark when it serves, and otherwise is `real`. Returns a look for that mark. */
function witness(file, real) {
  write(file, `#!/bin/sh\ncase "$*" in *server) : > "$0.served";; esac\nexec "${real}" "$@"\n`, 0o755);
  return () => fs.existsSync(`${file}.served`);
}

/** Stands in for the Python extension, with `python` as the selected interpreter. */
async function pythonExtension(folder, python) {
  const manifest = { publisher: "ms-python", name: "python", version: "0.0.1", engines: { vscode: "^1.91.0" } };
  const capabilities = { untrustedWorkspaces: { supported: true } };
  write(`${folder}/package.json`, {
    ...manifest,
    capabilities,
    main: "main.js",
    files: ["main.js"],
    activationEvents: [],
  });
  write(
    `${folder}/main.js`,
    `const { EventEmitter, Uri } = require("vscode");
    exports.activate = () => ({ environments: {
      getActiveEnvironmentPath: () => ({ path: ${JSON.stringify(python)} }),
      resolveEnvironment: async ({ path }) => ({ executable: { uri: Uri.file(path) } }),
      onDidChangeActiveEnvironmentPath: new EventEmitter().event,
    } });`,
  );
  const packagePath = `${folder}.vsix`;
  await createVSIX({ cwd: folder, packagePath, dependencies: false, allowMissingRepository: true, skipLicense: true });
  return packagePath;
}

export async function install({ scratch, workspace, programs }) {
  const bare = `${scratch}/bin`;
  fs.mkdirSync(bare, { recursive: true });

  await withWorkbench({ scratch, programs: [bare] }, async (code) => {
    await code.load(workspace, "pool/graph.nnef");
    await code.toast("needs Python 3.11 or newer").waitFor();

    // The interpreter behind the project's environment, without that environment's packages.
    fs.symlinkSync(fs.realpathSync(`${programs}/python`), `${bare}/python3`);
    await code.statusWith("no server").click();
    // Of the notifications with buttons, VS Code keeps only the errors on show.
    const offer = code.toast("is not installed");
    await offer.locator(".codicon-error").waitFor();
    await offer.getByRole("button", { name: "Install", exact: true }).click();
    await code.toast("Installing the NNEF server").waitFor();
    await code.statusWith("installing the server").waitFor();
    await code.hint("[N, 8, H, W]").waitFor({ timeout: 400_000 });
    await code.runFromLens("N = 1, H = 32, W = 48");

    await code.page.reload();
    await code.statusWith("khronos").waitFor();
  });
}

export async function paths({ scratch, workspace, programs }) {
  const script = (file, text) => write(file, `#!/bin/sh\n${text}\n`, 0o755);
  const setPath = (value) => write(`${workspace}/.vscode/settings.json`, { "nnef.server.path": value });
  const fromSetting = witness(`${workspace}/tools/nnef-lsp`, `${programs}/nnef-lsp`);
  const fromPath = witness(`${scratch}/bin/nnef-lsp`, `${programs}/nnef-lsp`);
  const wrapperLog = `${workspace}/tools/wrapper.log`;
  script(
    `${workspace}/tools/wrapper`,
    `[ "$1" = server ] && echo start > "$0.log"; exec "${programs}/nnef-lsp" server`,
  );
  script(`${workspace}/tools/other`, "echo other 1.0");
  script(`${workspace}/tools/crashing`, 'case "$1" in server) echo start >> "$0.log"; exit 1;; esac; echo nnef-lsp 1');
  // The selected Python has only the folder that an uninstall left, and the script that is first on PATH is dead.
  fs.mkdirSync(`${scratch}/leftover/nnef_lsp`, { recursive: true });
  script(`${scratch}/selected`, `PYTHONPATH="${scratch}/leftover" exec "${programs}/python" -S "$@"`);
  script(`${scratch}/dead/nnef-lsp`, "exit 1");
  const extensions = [await pythonExtension(`${scratch}/python`, `${scratch}/selected`)];
  setPath("");

  await withWorkbench({ scratch, programs: [`${scratch}/dead`, `${scratch}/bin`], extensions }, async (code) => {
    await code.load(workspace, "pool/graph.nnef");
    await code.hint("[N, 8, H, W]").waitFor();
    assert.equal(fromPath(), true);

    setPath("tools/nnef-lsp");
    await eventually("the server of the setting", fromSetting);
    await code.statusWith("khronos").waitFor();
    assert.deepEqual(await code.page.locator(".notification-toast:has(.codicon-error)").allInnerTexts(), []);

    setPath("tools/wrapper");
    await eventually("the server behind a wrapper that drops its arguments", () => fs.existsSync(wrapperLog));
    await code.statusWith("khronos").waitFor();

    setPath("tools/other");
    await code.toast('"tools/other", which is not a working nnef-lsp').waitFor();

    setPath("tools/crashing");
    await code.toast("tools/crashing failed").waitFor();
    await code.statusWith("no server").waitFor();
    const errors = await code.page.locator(".notification-toast:has(.codicon-error)").allInnerTexts();
    assert.deepEqual(
      errors.filter((text) => !text.includes("tools/")),
      [],
    );
    assert.equal(fs.readFileSync(`${workspace}/tools/crashing.log`, "utf8"), "start\n");
  });
}

export async function trust({ scratch, workspace, programs }) {
  const fromSetting = witness(`${workspace}/tools/nnef-lsp`, `${programs}/nnef-lsp`);
  const fromPython = witness(`${workspace}/.venv/bin/python`, `${programs}/python`);
  const fromPath = witness(`${scratch}/bin/nnef-lsp`, `${programs}/nnef-lsp`);
  const served = () => [fromSetting(), fromPython(), fromPath()];
  const setPath = (value) => write(`${workspace}/.vscode/settings.json`, { "nnef.server.path": value });
  setPath(`${workspace}/tools/nnef-lsp`);
  write(`${workspace}/nnef_lsp.py`, "open(__file__ + '.imported', 'w')");
  const extensions = [await pythonExtension(`${scratch}/python`, `${workspace}/.venv/bin/python`)];

  await withWorkbench({ scratch, programs: [`${scratch}/bin`], trusted: false, extensions }, async (code) => {
    await code.load(workspace, "pool/graph.nnef");
    await code.hint("[N, 8, H, W]").waitFor();
    assert.deepEqual(served(), [false, false, true]);

    await code.command("Workspaces: Manage Workspace Trust");
    await code.page
      .locator(".workspace-trust-editor")
      .getByRole("button", { name: /^Trust\b/ })
      .first()
      .click();
    await eventually("the server of the setting", fromSetting);

    setPath("tools/absent");
    await code.toast('"tools/absent", which is not a program').waitFor();
    assert.equal(fromPython(), false);
    setPath("");
    await eventually("the server of the Python environment", fromPython);
    await code.load(workspace, "pool/graph.nnef");
    await code.hint("[N, 8, H, W]").waitFor();
    assert.equal(fs.existsSync(`${workspace}/nnef_lsp.py.imported`), false);
  });
}
