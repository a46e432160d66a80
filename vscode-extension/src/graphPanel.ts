// The graph view's side in the extension: fetches the graph, and keeps the view and the cursor in step.
import path from "node:path";
import * as vscode from "vscode";
import type { Changes } from "./changes";
import { graphPage } from "./graphPage";
import { reasonOf, showFailure } from "./messages";
import type { FromView, Insistence, ToView } from "./protocol";
import type { Server } from "./server";

const VIEW_TYPE = "nnef.graph";
const MILLISECONDS_OF_QUIET = 200;

const isSame = (one: vscode.Uri, other?: vscode.Uri) => one.toString() === other?.toString();
const editorOf = (uri: vscode.Uri) =>
  vscode.window.visibleTextEditors.find(({ document }) => isSame(document.uri, uri));
const isOpen = (uri: vscode.Uri) => vscode.workspace.textDocuments.some((document) => isSame(document.uri, uri));

/** There is one panel, which follows the active graph. */
export class GraphPanel {
  static current?: GraphPanel;

  /** The document that became active. It takes the place of `uri` only if it has a graph, which a library has not. */
  private candidate?: vscode.Uri;
  /** Whether the page has a picture of `uri`. It keeps that when the text is closed. */
  private hasPicture = false;
  /** The line of the cursor that the page knows of. */
  private line?: number;
  private timer?: NodeJS.Timeout;
  private isOutdated = true;
  /** Counts changes, so that an answer which one has overtaken is dropped. */
  private generation = 0;

  static show(server: Server, changes: Changes, assets: vscode.Uri, { document }: vscode.TextEditor): void {
    if (GraphPanel.current) {
      GraphPanel.current.switchTo(document.uri);
      GraphPanel.current.changed();
      GraphPanel.current.panel.reveal(undefined, true);
    } else {
      const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
      const panel = vscode.window.createWebviewPanel(VIEW_TYPE, "Graph", place, { retainContextWhenHidden: true });
      GraphPanel.current = new GraphPanel(server, changes, assets, panel, document.uri);
    }
  }

  /** Brings the view back after a reload of the window, from the state that its page has saved. */
  static registerRestoring(server: Server, changes: Changes, assets: vscode.Uri): vscode.Disposable {
    return vscode.window.registerWebviewPanelSerializer(VIEW_TYPE, {
      deserializeWebviewPanel: (panel, state?: { uri?: string }) => {
        if (GraphPanel.current || !state?.uri) {
          panel.dispose();
        } else {
          GraphPanel.current = new GraphPanel(server, changes, assets, panel, vscode.Uri.parse(state.uri));
        }
        return Promise.resolve();
      },
    });
  }

  private constructor(
    private readonly server: Server,
    private readonly changes: Changes,
    assets: vscode.Uri,
    private readonly panel: vscode.WebviewPanel,
    public uri: vscode.Uri,
  ) {
    const changedIfShown = (uri: vscode.Uri) =>
      (isSame(uri, this.uri) || isSame(uri, this.candidate)) && this.changed();
    const listeners = vscode.Disposable.from(
      panel.webview.onDidReceiveMessage((message: FromView) => this.receive(message)),
      panel.onDidChangeViewState(() => this.isOutdated && this.changed()),
      server.onDidChange(() => this.changed()),
      changes.onDidChangeTreeData(() => this.tellChanges()),
      vscode.workspace.onDidChangeTextDocument(({ document }) => changedIfShown(document.uri)),
      vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("nnef") && this.changed()),
      vscode.languages.onDidChangeDiagnostics(({ uris }) => uris.forEach(changedIfShown)),
      vscode.window.onDidChangeActiveTextEditor((editor) => editor && this.follow(editor.document)),
      vscode.window.onDidChangeTextEditorSelection(({ textEditor }) => this.tellCursor(textEditor)),
    );
    panel.onDidDispose(() => {
      listeners.dispose();
      clearTimeout(this.timer);
      this.generation++;
      GraphPanel.current = undefined;
    });
    panel.webview.options = { enableScripts: true, localResourceRoots: [assets] };
    panel.webview.html = graphPage(panel.webview.asWebviewUri(assets).toString(), panel.webview.cspSource);
    this.switchTo(uri);
  }

  private post(message: ToView): void {
    void this.panel.webview.postMessage(message);
  }

  private receive(message: FromView): void {
    if (message.type === "ready") {
      this.hasPicture = false;
      void this.refresh();
    } else {
      const uri = message.inQuant ? vscode.Uri.joinPath(this.uri, "..", "graph.quant") : this.uri;
      this.moveCursor(uri, message.line, message.how).catch((failure) => showFailure(`NNEF: ${reasonOf(failure)}`));
    }
  }

  private switchTo(uri: vscode.Uri): void {
    const { dir, base } = path.posix.parse(uri.path);
    this.panel.title = `Graph of ${base === "graph.nnef" ? path.posix.basename(dir) : base}`;
    this.hasPicture &&= isSame(uri, this.uri);
    [this.uri, this.candidate] = [uri, undefined];
  }

  private follow({ uri, languageId }: vscode.TextDocument): void {
    if (languageId === "nnef" && !isSame(uri, this.candidate ?? this.uri)) {
      this.candidate = isSame(uri, this.uri) ? undefined : uri;
      this.changed();
    }
  }

  private tellChanges(): void {
    this.post({ type: "changes", lines: this.changes.linesIn(this.uri) });
  }

  private tellCursor({ document, selection }: vscode.TextEditor): void {
    if (isSame(document.uri, this.uri) && selection.active.line !== this.line) {
      this.line = selection.active.line;
      if (this.hasPicture) {
        this.post({ type: "cursor", line: this.line });
      }
    }
  }

  private changed(): void {
    this.generation++;
    this.isOutdated = true;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.refresh(), MILLISECONDS_OF_QUIET);
  }

  private async refresh(): Promise<void> {
    const uri = this.candidate ?? this.uri;
    if (!this.panel.visible || (this.hasPicture && !this.candidate && !isOpen(uri))) {
      return;
    }
    const generation = ++this.generation;
    // The server knows only open documents, and a reload opens none that is out of sight.
    const graph = await Promise.resolve(vscode.workspace.openTextDocument(uri))
      .then(() => this.server.graph(uri))
      .catch(reasonOf);
    if (generation !== this.generation) {
      return;
    } else if (typeof graph === "string") {
      this.post({ type: "unavailable", reason: graph });
    } else if (this.candidate && graph.nodes.length === 0) {
      this.candidate = undefined;
      await this.refresh();
    } else {
      this.switchTo(uri);
      [this.hasPicture, this.isOutdated, this.line] = [true, false, editorOf(uri)?.selection.active.line];
      this.tellChanges();
      this.post({ type: "graph", uri: uri.toString(), graph, cursor: this.line });
    }
  }

  private async moveCursor(uri: vscode.Uri, line: number, how: Insistence): Promise<void> {
    const visible = editorOf(uri);
    if (!visible && how !== "open") {
      return;
    }
    const document = visible?.document ?? (await vscode.workspace.openTextDocument(uri));
    const text = document.lineAt(Math.min(line, document.lineCount - 1));
    const start = new vscode.Position(text.lineNumber, text.firstNonWhitespaceCharacterIndex);
    const selection = new vscode.Selection(start, start);
    if (isSame(uri, this.uri)) {
      // The page has made its selection already, and that may be a block which the cursor would open.
      this.line = text.lineNumber;
    }
    if (visible && how === "point") {
      visible.selection = selection;
      visible.revealRange(selection, vscode.TextEditorRevealType.InCenterIfOutsideViewport);
    } else {
      await vscode.window.showTextDocument(document, {
        viewColumn: visible?.viewColumn ?? vscode.ViewColumn.One,
        selection,
      });
    }
  }
}
