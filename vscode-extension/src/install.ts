// Installs the wheel that the extension carries into a virtual environment of its own.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import readline from "node:readline";
import * as vscode from "vscode";
import { openPathSetting, reasonOf, showFailure } from "./messages";
import { IS_WINDOWS, isProgram, run, type Program } from "./programs";
import { pythonForServer } from "./python";

const NO_PYTHON =
  "NNEF needs Python 3.11 or newer, and none was found. Install it from python.org or with your package manager, " +
  "then restart VS Code. If nnef-lsp is installed already, give its path in the settings.";

export class PrivateEnvironment {
  private readonly wheel: string;
  private readonly folder: string;
  private readonly python: Program;
  /** Written last, so an installation that was cut short, or is of another wheel, counts as none. */
  private readonly receipt: string;
  private installing = false;
  private readonly changes = new vscode.EventEmitter<void>();
  /** Fires when an installation starts or ends. */
  readonly onDidChange = this.changes.event;

  constructor(
    context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    const carried = context.asAbsolutePath("dist");
    this.wheel = path.join(carried, fs.readdirSync(carried).find((name) => name.endsWith(".whl")) ?? "missing.whl");
    this.folder = path.join(context.globalStorageUri.fsPath, "environment");
    this.python = { command: path.join(this.folder, IS_WINDOWS ? "Scripts/python.exe" : "bin/python"), args: [] };
    this.receipt = path.join(this.folder, "installed-wheel");
  }

  get isInstalling(): boolean {
    return this.installing;
  }

  server(): Program | undefined {
    const isCurrent = fs.existsSync(this.receipt) && fs.readFileSync(this.receipt, "utf8") === this.digest();
    return isCurrent && isProgram(this.python.command) ? { ...this.python, args: ["-m", "nnef_lsp"] } : undefined;
  }

  /** True once the user has agreed and the server is installed. */
  async offer(): Promise<boolean> {
    if (this.isInstalling) {
      return false;
    }
    const python = await pythonForServer(this.log);
    if (!python) {
      showFailure(NO_PYTHON, { "Set Path": openPathSetting });
      return false;
    }
    const question = fs.existsSync(this.receipt)
      ? "The NNEF server has to be installed again to match this extension. Install it now?"
      : "The NNEF server is not installed. Install it into a private Python environment? pip will download its dependencies.";
    // Only an error with buttons stays until it is answered. A warning hides itself after some seconds.
    const choice = await vscode.window.showErrorMessage(question, "Install", "Set Path");
    if (choice === "Set Path") {
      openPathSetting();
    }
    // Another window may have installed it while the question was open.
    return choice === "Install" && (this.server() !== undefined || this.installWithProgress(python));
  }

  private digest(): string {
    return createHash("sha256").update(fs.readFileSync(this.wheel)).digest("hex");
  }

  private async installWithProgress(python: Program): Promise<boolean> {
    const options = {
      location: vscode.ProgressLocation.Notification,
      title: "Installing the NNEF server",
      cancellable: true,
    };
    const stop = new AbortController();
    this.installing = true;
    this.changes.fire();
    try {
      await vscode.window.withProgress(options, (progress, cancellation) => {
        cancellation.onCancellationRequested(() => stop.abort());
        return this.install(python, (message) => progress.report({ message }), stop.signal);
      });
      return true;
    } catch (failure) {
      if (!stop.signal.aborted) {
        this.log.error(reasonOf(failure));
        showFailure(
          "The NNEF server could not be installed. That takes Python's venv module (python3-venv on Debian and Ubuntu) " +
            "and a package index that pip can reach. The log has the details.",
          { "Try Again": () => vscode.commands.executeCommand("nnef.restart") },
        );
      }
      return false;
    } finally {
      this.installing = false;
      this.changes.fire();
    }
  }

  private async install(python: Program, report: (message: string) => void, signal: AbortSignal): Promise<void> {
    report("creating the environment");
    await this.step(python, ["-m", "venv", "--clear", this.folder], report, signal);
    const pip = ["-m", "pip", "install", "--disable-pip-version-check", "--no-input", "--progress-bar", "off"];
    await this.step(this.python, [...pip, "--prefer-binary", this.wheel], report, signal);
    fs.writeFileSync(this.receipt, this.digest());
  }

  private async step(python: Program, args: string[], report: (message: string) => void, signal: AbortSignal) {
    this.log.info([python.command, ...args].join(" "));
    const running = run(python, args, { signal });
    readline.createInterface(running.child.stdout!).on("line", (line) => {
      this.log.info(line);
      const fetched = /^Collecting ([\w-]+)/.exec(line)?.[1];
      if (fetched || line.startsWith("Installing")) {
        report(fetched ? `downloading ${fetched}` : "unpacking");
      }
    });
    await running;
  }
}
