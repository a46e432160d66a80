// The status item: the dialect and sizes of the active graph, or why there are none.
import * as vscode from "vscode";
import type { Status } from "./protocol";
import type { Server } from "./server";
import { showSizes } from "./sizes";

const MOST_SYMBOLS_SHOWN = 5;

function summary({ dialect, symbols, sizes }: Status): string {
  const bound = new Map(Object.entries(sizes));
  const ordered = [...symbols.filter((symbol) => bound.has(symbol)), ...symbols.filter((symbol) => !bound.has(symbol))];
  const shown = ordered.map((symbol) => (bound.has(symbol) ? `${symbol}=${bound.get(symbol)}` : symbol));
  const more = shown.length > MOST_SYMBOLS_SHOWN ? " …" : "";
  // `$(name)` would draw an icon.
  const listed = shown.slice(0, MOST_SYMBOLS_SHOWN).join(" ").replaceAll("$(", "\\$(");
  return listed ? `${dialect} · ${listed}${more}` : dialect;
}

async function showMenu(status?: Status): Promise<void> {
  const choices = [
    { label: "Set sizes", description: status && showSizes(status.sizes), command: "nnef.setSizes" },
    { label: "Set dialect", description: status?.dialect, command: "nnef.setDialect" },
    { label: "Restart server", command: "nnef.restart" },
    { label: "Show log", command: "nnef.showLog" },
  ];
  const choice = await vscode.window.showQuickPick(choices, { title: "NNEF" });
  if (choice) {
    await vscode.commands.executeCommand(choice.command);
  }
}

export function registerStatusItem(server: Server): vscode.Disposable {
  const item = vscode.window.createStatusBarItem("nnef.status", vscode.StatusBarAlignment.Right, 101);
  item.name = "NNEF";
  let status: Status | undefined;

  function update(): void {
    const document = vscode.window.activeTextEditor?.document;
    const isStopped = server.state === "stopped";
    status = document && server.statusOf(document.uri);
    if (isStopped) {
      item.text = "$(warning) NNEF: no server";
      item.tooltip = "Start the NNEF server";
      item.command = "nnef.restart";
    } else if (server.state === "installing") {
      item.text = "$(loading~spin) NNEF: installing the server";
      item.tooltip = "Show the log";
      item.command = "nnef.showLog";
    } else {
      item.text = status ? summary(status) : "$(loading~spin) NNEF";
      item.tooltip = ["Set the sizes or the dialect", ...(status?.requires ?? [])].join("\n");
      item.command = "_nnef.statusMenu";
    }
    item.backgroundColor = isStopped ? new vscode.ThemeColor("statusBarItem.warningBackground") : undefined;
    if (document?.languageId === "nnef") {
      item.show();
    } else {
      item.hide();
    }
  }

  return vscode.Disposable.from(
    item,
    server.onDidChange(update),
    vscode.window.onDidChangeActiveTextEditor(update),
    vscode.workspace.onDidOpenTextDocument(update),
    vscode.commands.registerCommand("_nnef.statusMenu", () => showMenu(status)),
  );
}
