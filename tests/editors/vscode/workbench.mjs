// VS Code with the packaged extension: code-server on the loopback interface, seen through a headless Chromium.
import { execFileSync, spawn } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { itemSelector, launchBrowser, PATIENCE, ROOT } from "./browser.mjs";

const CODE_SERVER = `${ROOT}/.tools/code-server`;

const QUIET_WORKBENCH = {
  "chat.disableAIFeatures": true,
  "editor.minimap.enabled": false,
  "extensions.autoCheckUpdates": false,
  "extensions.ignoreRecommendations": true,
  "files.autoSave": "off",
  "git.enabled": false,
  "security.workspace.trust.startupPrompt": "never",
  "telemetry.telemetryLevel": "off",
  "workbench.enableExperiments": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export function write(file, content, mode = 0o644) {
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, typeof content === "string" ? content : JSON.stringify(content), { mode });
}

export async function eventually(what, condition, patience = PATIENCE) {
  for (const end = Date.now() + patience; !(await condition()); await sleep(100)) {
    if (Date.now() > end) {
      throw new Error(`waited in vain for ${what}`);
    }
  }
}

/** What a user can do and see. */
class Workbench {
  constructor(page, address) {
    this.page = page;
    this.address = address;
    this.editor = page.locator(".editor-group-container .monaco-editor[data-uri]").first();
    this.graph = page.frameLocator("iframe.webview.ready").frameLocator("#active-frame");
    this.status = page.locator('.statusbar-item[id$="nnef.status"]');
  }

  async load(folder, file) {
    const payload = JSON.stringify([
      ["openFile", `vscode-remote://${this.address}${encodeURI(path.join(folder, file))}`],
    ]);
    await this.page.goto(
      `http://${this.address}/?folder=${encodeURIComponent(folder)}&payload=${encodeURIComponent(payload)}`,
    );
  }

  /** An address that names a file would open that in place of the editors that were open. */
  async reload() {
    await this.page.evaluate(() => history.replaceState(null, "", location.href.split("&payload=")[0]));
    await Promise.all([this.page.waitForEvent("load"), this.command("Developer: Reload Window")]);
  }

  /** The editor draws spaces as no-break spaces. */
  withText(locator, text) {
    return locator.filter({ hasText: new RegExp(text.replace(/[^\w ]/g, "\\$&").replaceAll(" ", "\\s")) }).first();
  }

  line = (text) => this.withText(this.editor.locator(".view-line"), text);
  hint = (text) => this.withText(this.editor.locator('.view-line:has(span[class*="dyn-rule"])'), text);
  lens = (text) => this.withText(this.editor.locator(".codelens-decoration a"), text);
  statusWith = (text) => this.withText(this.status, text);
  toast = (text) => this.withText(this.page.locator(".notification-toast"), text);
  item = (name) => this.graph.locator(itemSelector(name));
  cursorOn = (line) => this.page.locator(".statusbar-item", { hasText: `Ln ${line},` });

  async press(...keys) {
    for (const key of keys) {
      await this.page.keyboard.press(key);
    }
  }

  /** For actions that do nothing if they come before the editor has what it needs. */
  async repeatUntil(locator, action, timeout = 5000) {
    await eventually(locator, async () => {
      await action();
      return locator.waitFor({ timeout }).then(
        () => true,
        () => false,
      );
    });
  }

  async choose(label) {
    await this.withText(this.page.locator(".quick-input-list .monaco-list-row"), label).click();
  }

  async answer(text) {
    await this.page.locator(".quick-input-box input").fill(text);
  }

  async command(title) {
    await this.press("F1");
    await this.answer(`>${title}`);
    await this.choose(title);
  }

  async goTo(line, column) {
    await this.editor.locator(".native-edit-context, textarea.inputarea").first().focus();
    await this.press("Control+g");
    await this.answer(`:${line}:${column}`);
    await this.withText(this.page.locator(".quick-input-list"), `line ${line}`).waitFor();
    await this.press("Enter");
    await this.cursorOn(line).waitFor();
  }

  async hover(text) {
    const shown = this.withText(this.editor.locator(".monaco-hover:not(.hidden)"), text);
    await this.repeatUntil(shown, () => this.press("Control+k", "Control+i"));
    return shown;
  }

  /** A lens that is just being replaced ignores a click. */
  async runFromLens(summary) {
    await this.repeatUntil(this.toast(summary), () => this.lens("Run").click(), 30_000);
  }
}

/**
 * Calls `use` with a fresh VS Code that keeps its state in `scratch`. It has only `programs` for a PATH, so what
 * happens to be installed on the machine cannot decide which server is found.
 */
export async function withWorkbench({ scratch, programs, settings, trusted = true, extensions = [], viewport }, use) {
  write(`${scratch}/data/User/settings.json`, { ...QUIET_WORKBENCH, ...settings });
  const env = { ...process.env, EXTENSIONS_GALLERY: "{}", XDG_DATA_HOME: scratch, XDG_CONFIG_HOME: scratch };
  const node = `${CODE_SERVER}/bin/node`;
  const start = [
    `${CODE_SERVER}/share/code-server/out/node/entry.js`,
    `--config=${scratch}/code-server.yaml`,
    `--user-data-dir=${scratch}/data`,
    `--extensions-dir=${scratch}/extensions`,
    "--disable-telemetry",
    "--disable-update-check",
  ];
  const packages = [`${ROOT}/vscode-extension/nnef-lsp.vsix`, ...extensions];
  execFileSync(node, [...start, ...packages.flatMap((file) => ["--install-extension", file])], { env });

  // VS Code takes PATH from the login shell, unless it is told that a terminal started it.
  const server = spawn(
    node,
    [
      ...start,
      "--bind-addr=127.0.0.1:0",
      "--auth=none",
      "--disable-proxy",
      ...(trusted ? ["--disable-workspace-trust"] : []),
    ],
    { env: { ...env, PATH: programs.join(path.delimiter), VSCODE_CLI: "1" }, detached: true },
  );
  let log = "";
  [server.stdout, server.stderr].forEach((stream) => stream.on("data", (text) => (log += text)));
  process.on("exit", () => server.exitCode === null && process.kill(-server.pid, "SIGKILL"));
  process.on("SIGTERM", () => process.exit(1));

  const browser = await launchBrowser();
  const page = await browser.newPage({ viewport: viewport ?? { width: 1500, height: 800 }, locale: "en-US" });
  page.setDefaultTimeout(PATIENCE);
  try {
    const address = () => /listening on http:\/\/([\d.:]+)/.exec(log)?.[1];
    await eventually("code-server", address);
    await use(new Workbench(page, address()));
  } catch (failure) {
    await page.screenshot({ path: `${scratch}/failure.png` });
    console.error(`${log}\nThe window is in ${scratch}/failure.png`);
    throw failure;
  } finally {
    await browser.close();
    [server.stdout, server.stderr].forEach((stream) => stream.destroy());
    server.unref();
  }
}
