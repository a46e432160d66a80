// Starts and stops the server, and carries the requests that plain LSP lacks.
import * as vscode from "vscode";
import {
  CloseAction,
  ErrorCodes,
  LanguageClient,
  MessageType,
  ResponseError,
  ShowMessageNotification,
  State,
} from "vscode-languageclient/node";
import type { PrivateEnvironment } from "./install";
import { locateServer } from "./locate";
import { openPathSetting, reasonOf, showFailure, withoutLinks } from "./messages";
import { RememberedOverrides } from "./overrides";
import { commandLine, NEUTRAL_FOLDER, type Program } from "./programs";
import type { BlockGraph, ModelDiff, Overrides, RunOptions, Status } from "./protocol";

/** Until a server has come up, its failures go to the log alone. Their pop-ups would crowd out the one that names it. */
class Client extends LanguageClient {
  hasRun = false;

  override error(message: string, data?: unknown, showNotification?: boolean | "force"): void {
    super.error(message, data, this.hasRun ? showNotification : false);
  }
}

export class Server {
  private client?: LanguageClient;
  /** Restarts wait for each other, and requests wait for restarts. */
  private restarted: Promise<void> = Promise.resolve();
  private isRestarting = false;
  private readonly statuses = new Map<string, Status>();
  private readonly overrides = new Map<string, RememberedOverrides>();
  private readonly changes = new vscode.EventEmitter<void>();
  /** Fires when `state` or a document's status changes, and after a run. */
  readonly onDidChange = this.changes.event;

  constructor(
    private readonly own: PrivateEnvironment,
    private readonly log: vscode.LogOutputChannel,
  ) {
    own.onDidChange(() => this.changes.fire());
  }

  get state(): "running" | "installing" | "starting" | "stopped" {
    if (this.client?.isRunning()) {
      return "running";
    }
    return this.own.isInstalling ? "installing" : this.isRestarting ? "starting" : "stopped";
  }

  statusOf(uri: vscode.Uri): Status | undefined {
    return this.statuses.get(uri.toString());
  }

  forget(uri: vscode.Uri): void {
    this.statuses.delete(uri.toString());
    this.overrides.delete(uri.toString());
  }

  restart(): Promise<void> {
    this.restarted = this.restarted.then(async () => {
      this.isRestarting = true;
      await this.stop();
      await this.start().catch((failure) => {
        this.log.error(reasonOf(failure));
        showFailure(`The NNEF server did not start: ${reasonOf(failure)}.`, { "Set Path": openPathSetting });
      });
      this.isRestarting = false;
      this.changes.fire();
    });
    return this.restarted;
  }

  async stop(): Promise<void> {
    const client = this.client;
    this.client = undefined;
    this.statuses.clear();
    this.changes.fire();
    if (client?.isRunning()) {
      await client.dispose().catch((failure) => this.log.warn(reasonOf(failure)));
    }
  }

  async run(uri: vscode.Uri, options: RunOptions = {}): Promise<void> {
    await this.execute("nnef.server.run", { uri: uri.toString(), ...options });
  }

  async summary(uri: vscode.Uri): Promise<string> {
    return (await this.execute<{ text: string }>("nnef.server.summary", { uri: uri.toString() })).text;
  }

  diff(uri: vscode.Uri, old: string): Promise<ModelDiff> {
    return this.execute("nnef.server.diff", { uri: uri.toString(), old });
  }

  async configure(uri: vscode.Uri, overrides: Overrides): Promise<void> {
    const key = uri.toString();
    // Remembered first, so that a server that is just starting is not given older values after these.
    const remembered = this.overrides.get(key) ?? new RememberedOverrides();
    remembered.add(overrides);
    this.overrides.set(key, remembered);
    await this.execute("nnef.server.configure", { uri: key, ...overrides });
  }

  graph(uri: vscode.Uri): Promise<BlockGraph> {
    return this.request<BlockGraph>("nnef/blockGraph", { uri: uri.toString() }).catch((failure) => {
      const isOld = failure instanceof ResponseError && failure.code === ErrorCodes.MethodNotFound;
      throw isOld ? new Error("this nnef-lsp is older than the extension, and has to be updated") : failure;
    });
  }

  async archiveText(archive: vscode.Uri): Promise<string> {
    return (await this.request<{ text: string }>("nnef/archiveText", { uri: archive.toString() })).text;
  }

  private execute<Result>(command: string, argument: object): Promise<Result> {
    return this.request("workspace/executeCommand", { command, arguments: [argument] });
  }

  private async request<Result>(method: string, params: object): Promise<Result> {
    await this.restarted;
    if (!this.client?.isRunning()) {
      throw new Error("the NNEF server is not running");
    }
    return this.client.sendRequest<Result>(method, params);
  }

  private async start(): Promise<void> {
    const program = await locateServer(this.own, this.log);
    if (!program) {
      // Not awaited: the question may stay open for ever, and must not hold up a restart.
      void this.own.offer().then((isInstalled) => (isInstalled ? this.restart() : undefined));
      return;
    }
    this.log.info(`Starting ${commandLine(program)}`);
    this.client = this.clientOf(program);
    await this.client.start().catch((failure) => {
      throw new Error(`${commandLine(program)} failed (${reasonOf(failure)})`);
    });
  }

  private clientOf({ command, args }: Program): LanguageClient {
    const executable = { command, args: [...args, "server"], options: { cwd: NEUTRAL_FOLDER } };
    const client: Client = new Client("nnef", "NNEF", executable, {
      documentSelector: [{ language: "nnef" }, { language: "nnef-quant" }],
      initializationOptions: { status: true },
      outputChannel: this.log,
      // A server that crashes is started again, but one that never came up would only fail again. `restart` reports it.
      initializationFailedHandler: () => false,
      errorHandler: {
        error: (...details) => afterCrash.error(...details),
        closed: () => (client.hasRun ? afterCrash.closed() : { action: CloseAction.DoNotRestart }),
      },
      middleware: {
        workspace: {
          configuration: (params) => params.items.map(settings),
          didChangeConfiguration: () => this.sendSettings(client),
        },
      },
    });
    const afterCrash = client.createDefaultErrorHandler();
    client.onDidChangeState(({ newState }) => {
      client.hasRun ||= newState === State.Running;
      if (newState === State.Stopped) {
        this.statuses.clear();
      }
      this.changes.fire();
    });
    client.onNotification("nnef/status", (status: Status) => this.takeStatus(status));
    client.onNotification(ShowMessageNotification.type, ({ type, message }) => this.tell(type, message));
    return client;
  }

  /** A change of `nnef.server.path` also stops this client. The next server asks for the settings itself. */
  private async sendSettings(client: LanguageClient): Promise<void> {
    await this.restarted;
    if (client.isRunning()) {
      await client.sendNotification("workspace/didChangeConfiguration", { settings: { nnef: settings() } });
    }
  }

  /** A notification without a button is cut off after one line, and the summary of a run is longer. */
  private tell(type: MessageType, message: string): void {
    const { showErrorMessage, showWarningMessage, showInformationMessage } = vscode.window;
    const graver = type === MessageType.Error ? showErrorMessage : showWarningMessage;
    const show = type <= MessageType.Warning ? graver : showInformationMessage;
    this.log.info(message);
    // Each run ends with a message, and may have changed the errors that the graph view shows.
    this.changes.fire();
    void show(withoutLinks(message), "Show Log").then((choice) => choice && this.log.show());
  }

  private takeStatus(status: Status): void {
    const remembered = this.overrides.get(status.uri);
    if (this.statuses.has(status.uri)) {
      remembered?.follow(status);
    } else if (remembered) {
      // A server's first word on a document shows that it has it open, and it knows nothing of what its forerunner was told.
      const uri = vscode.Uri.parse(status.uri);
      this.configure(uri, remembered.inForce()).catch((failure) => this.log.warn(reasonOf(failure)));
    }
    this.statuses.set(status.uri, status);
    this.changes.fire();
  }
}

/** Only what the user has set: a default would override `nnef-lsp.toml`. */
function settings(): Record<string, unknown> {
  const section = vscode.workspace.getConfiguration("nnef");
  const isSet = (key: string) =>
    JSON.stringify(section.get(key)) !== JSON.stringify(section.inspect(key)?.defaultValue);
  const keys = ["dialect", "target", "sizes", "shapes", "levels", "hints", "stream", "python"].filter(isSet);
  return Object.fromEntries(keys.map((key) => [key, section.get(key)]));
}
