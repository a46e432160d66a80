import * as vscode from "vscode";
import { graphIn, openArchive, registerArchives } from "./archives";
import { Changes } from "./changes";
import { registerCommand } from "./commands";
import { GraphPanel } from "./graphPanel";
import { PrivateEnvironment } from "./install";
import type { RunOptions } from "./protocol";
import { onDidSelectPython } from "./python";
import { runAgainstArrays, runOnInputs } from "./running";
import { Server } from "./server";
import { askForDialect, askForSizes } from "./sizes";
import { registerSnippets } from "./snippets";
import { registerStatusItem } from "./status";
import { Summaries } from "./summary";
import { registerWalkthrough } from "./walkthrough";

let running: Server | undefined;

/** A button in an editor's title gives its document, which need not be the active one. */
function graphEditor(uri?: vscode.Uri): vscode.TextEditor {
  const { activeTextEditor, visibleTextEditors } = vscode.window;
  const wanted = (uri ?? activeTextEditor?.document.uri ?? GraphPanel.current?.uri)?.toString();
  const editor = [activeTextEditor, ...visibleTextEditors].find((each) => each?.document.uri.toString() === wanted);
  if (editor?.document.languageId !== "nnef") {
    throw new Error("open an NNEF graph first");
  }
  return editor;
}

/** The explorer gives a graph's file or an archive, which need not be open. */
async function openedGraph(uri?: vscode.Uri): Promise<vscode.Uri> {
  const graph = uri && /\.(tgz|tar|tar\.gz)$/.test(uri.path) ? graphIn(uri) : uri;
  return (graph ? await vscode.window.showTextDocument(graph) : graphEditor()).document.uri;
}

export function activate(context: vscode.ExtensionContext): void {
  const log = vscode.window.createOutputChannel("NNEF", { log: true });
  const server = (running = new Server(new PrivateEnvironment(context, log), log));
  const assets = vscode.Uri.joinPath(context.extensionUri, "dist");
  const summaries = new Summaries(server);
  const changes = new Changes(server);
  const restart = () => void server.restart();
  const compare = (uri: vscode.Uri | undefined, options: RunOptions) =>
    runOnInputs(server, graphEditor(uri).document.uri, options);
  const followPython = () =>
    void onDidSelectPython(restart).then((listener) => listener && context.subscriptions.push(listener));

  context.subscriptions.push(
    log,
    registerArchives(server),
    GraphPanel.registerRestoring(server, changes, assets),
    registerSnippets(),
    registerStatusItem(server),
    registerWalkthrough(assets),
    summaries.register(),
    changes.register(),
    registerCommand("nnef.run", (uri) => server.run(graphEditor(uri).document.uri)),
    registerCommand("nnef.runAgainstArrays", (uri) => runAgainstArrays(server, graphEditor(uri).document.uri)),
    registerCommand("nnef.runAgainstTract", (uri) => compare(uri, { against: "tract" })),
    registerCommand("nnef.runInHalf", (uri) => compare(uri, { precision: "f16" })),
    registerCommand("nnef.runQuantised", (uri) => compare(uri, { precision: "quant" })),
    registerCommand("nnef.showGraph", (uri) => GraphPanel.show(server, changes, assets, graphEditor(uri))),
    registerCommand("nnef.showSummary", (uri) => summaries.show(graphEditor(uri))),
    registerCommand("nnef.compareWith", async (uri) => changes.compare(await openedGraph(uri))),
    registerCommand("nnef.closeComparison", () => changes.close()),
    registerCommand("nnef.setSizes", (uri) => askForSizes(server, graphEditor(uri).document.uri)),
    registerCommand("nnef.setDialect", (uri) => askForDialect(server, graphEditor(uri).document.uri)),
    registerCommand("nnef.openArchive", (uri) => openArchive(server, uri)),
    registerCommand("nnef.restart", () => server.restart()),
    registerCommand("nnef.showLog", () => log.show()),
    vscode.workspace.onDidCloseTextDocument((document) => server.forget(document.uri)),
    vscode.workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("nnef.server.path") && restart()),
    vscode.workspace.onDidGrantWorkspaceTrust(() => {
      followPython();
      restart();
    }),
  );
  followPython();
  restart();
}

export function deactivate(): Promise<void> | undefined {
  return running?.stop();
}
