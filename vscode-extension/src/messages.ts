import * as vscode from "vscode";

export function reasonOf(failure: unknown): string {
  return failure instanceof Error ? failure.message : String(failure);
}

/** A notification makes a link of `[text](command:...)`, and names from a model or a path must stay text. */
export function withoutLinks(message: string): string {
  return message.replaceAll("](", "]\u200b(");
}

/** Offers the log, and any further buttons, each given by its title and its action. */
export function showFailure(message: string, buttons: Record<string, () => unknown> = {}): void {
  const actions: typeof buttons = { ...buttons, "Show Log": () => vscode.commands.executeCommand("nnef.showLog") };
  void vscode.window
    .showErrorMessage(withoutLinks(message), ...Object.keys(actions))
    .then((choice) => choice && actions[choice]?.());
}

export function openPathSetting(): void {
  void vscode.commands.executeCommand("workbench.action.openSettings", "nnef.server.path");
}
