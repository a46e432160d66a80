// Which `nnef-lsp` to start.
import os from "node:os";
import path from "node:path";
import * as vscode from "vscode";
import type { PrivateEnvironment } from "./install";
import { isProgram, onPath, succeeds, type Program } from "./programs";
import { selectedPython } from "./python";

function fromSetting(setting: string): Program {
  const folder = vscode.workspace.isTrusted ? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath : undefined;
  const expanded = setting.replace(/^~(?=[/\\])/, () => os.homedir()).replace(/^\$\{workspaceFolder\}/, ".");
  const isBareName = path.basename(expanded) === expanded;
  const command = isBareName ? onPath(expanded)[0] : path.resolve(folder ?? os.homedir(), expanded);
  if (!command || !isProgram(command)) {
    throw new Error(`the setting nnef.server.path is "${setting}", which is not a program`);
  }
  return { command, args: [] };
}

async function fromSelectedPython(log: vscode.LogOutputChannel): Promise<Program | undefined> {
  const python = await selectedPython(log);
  return python && (await succeeds(python, "-c", "import nnef_lsp"))
    ? { command: python.command, args: ["-m", "nnef_lsp"] }
    : undefined;
}

/** Throws if the setting names no program: falling back on another would hide the mistake. */
export async function locateServer(
  own: PrivateEnvironment,
  log: vscode.LogOutputChannel,
): Promise<Program | undefined> {
  // VS Code withholds an untrusted workspace's value, since the manifest lists the setting as restricted.
  const setting = vscode.workspace.getConfiguration("nnef").get<string>("server.path")?.trim();
  if (setting) {
    return fromSetting(setting);
  }
  const [command] = onPath("nnef-lsp");
  return (await fromSelectedPython(log)) ?? (command ? { command, args: [] } : own.server());
}
