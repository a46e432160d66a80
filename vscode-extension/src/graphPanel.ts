// The graph view's side in the extension: fetches the graph, and keeps the view and the cursor in step.
import path from "node:path";
import * as vscode from "vscode";
import { graphPage } from "./graphPage";
import { reasonOf } from "./messages";
import { matches, type FromView, type Graph, type GraphNode, type ToView } from "./protocol";
import type { Server } from "./server";

/** The time of a layout grows faster than the number of nodes. */
const MOST_NODES = 150;
/** The neighbourhood moves once the cursor is within this many nodes of its end. */
const MARGIN = 15;
const MILLISECONDS_OF_QUIET = 200;

/** There is one panel, which follows the active graph. */
export class GraphPanel {
  static current?: GraphPanel;

  private readonly panel: vscode.WebviewPanel;
  private graph?: Graph;
  /** All nodes, for searching. Dropped at each change. */
  private wholeGraph?: Promise<Graph>;
  private line = 0;
  /** The line that the shown neighbourhood is around. */
  private centre = 0;
  private timer?: NodeJS.Timeout;
  /** Counts changes, so that an answer which one has overtaken is dropped. */
  private generation = 0;
  private searches = 0;

  static show(server: Server, assets: vscode.Uri, editor: vscode.TextEditor): void {
    GraphPanel.current ??= new GraphPanel(server, assets, editor.document);
    GraphPanel.current.follow(editor);
    GraphPanel.current.panel.reveal(undefined, true);
  }

  private constructor(
    private readonly server: Server,
    assets: vscode.Uri,
    public document: vscode.TextDocument,
  ) {
    const place = { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true };
    const options = { enableScripts: true, localResourceRoots: [assets], retainContextWhenHidden: true };
    this.panel = vscode.window.createWebviewPanel("nnef.graph", "Graph", place, options);
    const listeners = vscode.Disposable.from(
      this.panel.webview.onDidReceiveMessage((message: FromView) => this.receive(message)),
      this.panel.onDidChangeViewState(() => this.refreshSoon()),
      server.onDidChange(() => this.changed()),
      vscode.workspace.onDidChangeTextDocument((event) => event.document === this.document && this.changed()),
      vscode.workspace.onDidCloseTextDocument((closed) => closed === this.document && this.changed()),
      vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("nnef") && this.changed()),
      vscode.languages.onDidChangeDiagnostics(({ uris }) => {
        if (uris.some((uri) => uri.toString() === this.document.uri.toString())) {
          this.changed();
        }
      }),
      vscode.window.onDidChangeActiveTextEditor(
        (editor) => editor?.document.languageId === "nnef" && this.follow(editor),
      ),
      vscode.window.onDidChangeTextEditorSelection(
        ({ textEditor }) => textEditor.document === this.document && this.follow(textEditor),
      ),
    );
    this.panel.onDidDispose(() => {
      listeners.dispose();
      clearTimeout(this.timer);
      this.generation++;
      this.searches++;
      GraphPanel.current = undefined;
    });
    this.panel.webview.html = graphPage(this.panel.webview, assets);
  }

  private post(message: ToView): void {
    void this.panel.webview.postMessage(message);
  }

  private async receive(message: FromView): Promise<void> {
    if (message.type === "ready") {
      await this.refresh();
    } else if (message.type === "reveal") {
      await this.moveCursor(message.line, false);
    } else {
      await this.search(message.query, message.step);
    }
  }

  private follow(editor: vscode.TextEditor): void {
    this.line = editor.selection.active.line;
    if (editor.document !== this.document) {
      this.document = editor.document;
      this.post({ type: "unavailable", reason: "waiting for the server" });
      this.changed();
    } else if (this.graph) {
      this.post({ type: "select", selected: this.nodeAtCursor(this.graph)?.id });
      if (this.isNearEnd(this.graph)) {
        this.refreshSoon();
      }
    }
  }

  private isNearEnd({ nodes, total }: Graph): boolean {
    const [first, last] = [nodes[MARGIN], nodes.at(-MARGIN)];
    const isInside = !first || !last || (first.line <= this.line && this.line <= last.line);
    return nodes.length < total && !isInside && this.line !== this.centre;
  }

  /** On a weight, that is the first node which reads it. */
  private nodeAtCursor({ nodes }: Graph): GraphNode | undefined {
    const text = this.document.lineAt(Math.min(this.line, this.document.lineCount - 1)).text;
    const assigned = text.split("=", 1)[0]?.trim();
    return (
      nodes.find((node) => node.line <= this.line && this.line <= node.endLine) ??
      nodes.find((node) => node.weights.some((weight) => weight.name === assigned))
    );
  }

  private changed(): void {
    this.graph = this.wholeGraph = undefined;
    this.refreshSoon();
  }

  private refreshSoon(): void {
    this.generation++;
    clearTimeout(this.timer);
    this.timer = setTimeout(() => void this.refresh(), MILLISECONDS_OF_QUIET);
  }

  private async refresh(): Promise<void> {
    if (!this.panel.visible) {
      return;
    }
    const [generation, line] = [++this.generation, this.line];
    const { dir, base } = path.posix.parse(this.document.uri.path);
    this.panel.title = `Graph of ${base === "graph.nnef" ? path.posix.basename(dir) : base}`;
    const graph = this.document.isClosed
      ? "its document is closed"
      : await this.server.graph(this.document.uri, { line, limit: MOST_NODES }).catch(reasonOf);
    if (generation !== this.generation) {
      return;
    } else if (typeof graph === "string") {
      this.post({ type: "unavailable", reason: graph });
      return;
    }
    [this.graph, this.centre] = [graph, line];
    this.post({ type: "graph", graph, selected: this.nodeAtCursor(graph)?.id });
    if (this.isNearEnd(graph)) {
      this.refreshSoon();
    }
  }

  private async moveCursor(line: number, preserveFocus: boolean): Promise<void> {
    const visible = vscode.window.visibleTextEditors.find((editor) => editor.document === this.document);
    const text = this.document.lineAt(Math.min(line, this.document.lineCount - 1));
    const start = new vscode.Position(text.lineNumber, text.firstNonWhitespaceCharacterIndex);
    const viewColumn = visible?.viewColumn ?? vscode.ViewColumn.One;
    await vscode.window.showTextDocument(this.document, {
      viewColumn,
      preserveFocus,
      selection: new vscode.Range(start, start),
    });
  }

  /** Moves to the next match (1), the one before (-1), or the nearest from the cursor on (0). */
  private async search(query: string, step: number): Promise<void> {
    const search = ++this.searches;
    this.wholeGraph ??= this.server.graph(this.document.uri);
    const graph = await this.wholeGraph.catch(() => (this.wholeGraph = undefined));
    if (search !== this.searches) {
      return;
    }
    const found = graph?.nodes.filter((node) => matches(node, query)) ?? [];
    const before = found.filter((node) => node.line < this.line + Math.max(step, 0)).length;
    const position = (before + Math.min(step, 0) + found.length) % found.length || 0;
    this.post({ type: "found", position, count: found.length });
    if (found[position]) {
      await this.moveCursor(found[position].line, true);
    }
  }
}
