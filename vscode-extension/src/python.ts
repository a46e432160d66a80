// The user's Python interpreters.
import * as vscode from "vscode";
import { IS_WINDOWS, onPath, succeeds, type Program } from "./programs";

/** The part of the Python extension's API that is used here. */
interface Environments {
  getActiveEnvironmentPath(resource?: vscode.Uri): { path: string };
  resolveEnvironment(environment: { path: string }): Promise<{ executable: { uri?: vscode.Uri } } | undefined>;
  onDidChangeActiveEnvironmentPath: vscode.Event<unknown>;
}

const NAMES = IS_WINDOWS
  ? ["py", "python"]
  : ["python3", "python", "python3.14", "python3.13", "python3.12", "python3.11"];

/** A workspace's settings and folders decide which one is selected, so an untrusted workspace has none. */
async function environments(): Promise<Environments | undefined> {
  const extension = vscode.extensions.getExtension<{ environments: Environments }>("ms-python.python");
  return vscode.workspace.isTrusted ? (await extension?.activate())?.environments : undefined;
}

export async function onDidSelectPython(listener: () => void): Promise<vscode.Disposable | undefined> {
  return (await environments().catch(() => undefined))?.onDidChangeActiveEnvironmentPath(listener);
}

export async function selectedPython(log: vscode.LogOutputChannel): Promise<Program | undefined> {
  try {
    const api = await environments();
    const active = api?.getActiveEnvironmentPath(vscode.workspace.workspaceFolders?.[0]?.uri);
    const command = active && (await api?.resolveEnvironment(active))?.executable.uri?.fsPath;
    return command ? { command, args: [] } : undefined;
  } catch (failure) {
    log.warn("The Python extension did not name its environment.", failure);
    return undefined;
  }
}

export async function pythonForServer(log: vscode.LogOutputChannel): Promise<Program | undefined> {
  const others = NAMES.flatMap(onPath).map((command) => ({ command, args: [] }));
  for (const python of [await selectedPython(log), ...others]) {
    if (python && (await succeeds(python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"))) {
      return python;
    }
  }
  return undefined;
}
