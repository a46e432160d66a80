// Shows the summary of `file:/a/graph.nnef` as the read-only text `nnef-summary:/a/graph.nnef (summary)`.
import * as vscode from "vscode";
import type { Server } from "./server";

const SCHEME = "nnef-summary";

export class Summaries implements vscode.TextDocumentContentProvider {
  private readonly texts = new Map<string, string>();
  private readonly changes = new vscode.EventEmitter<vscode.Uri>();
  readonly onDidChange = this.changes.event;

  constructor(private readonly server: Server) {}

  register(): vscode.Disposable {
    return vscode.workspace.registerTextDocumentContentProvider(SCHEME, this);
  }

  /** A tab that outlives a reload of the window has no text until it is asked for again. */
  provideTextDocumentContent(uri: vscode.Uri): string {
    return this.texts.get(uri.toString()) ?? "Run NNEF: Show Summary on the graph to see its summary.";
  }

  /** It opens over its graph, even if the focus has moved on meanwhile. */
  async show({ document: { uri: graph }, viewColumn }: vscode.TextEditor): Promise<void> {
    const progress = { location: vscode.ProgressLocation.Window, title: "Summarising the graph" };
    const text = await vscode.window.withProgress(progress, () => this.server.summary(graph));
    const uri = vscode.Uri.from({ scheme: SCHEME, path: `${graph.path} (summary)` });
    this.texts.set(uri.toString(), text);
    this.changes.fire(uri);
    await vscode.window.showTextDocument(uri, { preview: false, viewColumn });
  }
}
