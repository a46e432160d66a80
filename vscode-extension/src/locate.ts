// Which `nnef-lsp` to start.
import os from "node:os";
import path from "node:path";
import * as vscode from "vscode";
import type { PrivateEnvironment } from "./install";
import { reasonOf } from "./messages";
import { commandLine, isProgram, onPath, outputOf, type Program } from "./programs";
import { selectedPython } from "./python";

const OUR_VERSION = /^nnef-lsp \d/m;

/** Asks the program itself: an import of `nnef_lsp` also succeeds on the empty folder that an uninstall can leave. */
async function isServer(program: Program, log: vscode.LogOutputChannel): Promise<boolean> {
  const answer = await outputOf(program, "--version").catch(reasonOf);
  const isOurs = OUR_VERSION.test(answer);
  if (!isOurs) {
    log.info(`${commandLine(program)} is not a working nnef-lsp. Its answer to --version: ${answer}`);
  }
  return isOurs;
}

async function fromSetting(setting: string, log: vscode.LogOutputChannel): Promise<Program> {
  const folder = vscode.workspace.isTrusted ? vscode.workspace.workspaceFolders?.[0]?.uri.fsPath : undefined;
  const expanded = setting.replace(/^~(?=[/\\])/, () => os.homedir()).replace(/^\$\{workspaceFolder\}/, ".");
  const isBareName = path.basename(expanded) === expanded;
  const command = isBareName ? onPath(expanded)[0] : path.resolve(folder ?? os.homedir(), expanded);
  if (!command || !isProgram(command)) {
    throw new Error(`the setting nnef.server.path is "${setting}", which is not a program`);
  }
  const program = { command, args: [] };
  // A wrapper that drops its arguments gives no answer and still serves, so only another program's answer counts.
  const answer = await outputOf(program, "--version").catch(() => "");
  if (answer.trim() && !OUR_VERSION.test(answer)) {
    log.info(`${commandLine(program)} is not nnef-lsp. Its answer to --version: ${answer}`);
    throw new Error(`the setting nnef.server.path is "${setting}", which is not a working nnef-lsp`);
  }
  return program;
}

/** Throws if the setting names no server: falling back on another would hide the mistake. */
export async function locateServer(
  own: PrivateEnvironment,
  log: vscode.LogOutputChannel,
): Promise<Program | undefined> {
  // VS Code withholds an untrusted workspace's value, since the manifest lists the setting as restricted.
  const setting = vscode.workspace.getConfiguration("nnef").get<string>("server.path")?.trim();
  if (setting) {
    return fromSetting(setting, log);
  }
  const python = await selectedPython(log);
  const inPython = python && { ...python, args: ["-m", "nnef_lsp"] };
  for (const program of [inPython, ...onPath("nnef-lsp").map((command) => ({ command, args: [] }))]) {
    if (program && (await isServer(program, log))) {
      return program;
    }
  }
  return own.server();
}
