import * as vscode from "vscode";
import { reasonOf, showFailure } from "./messages";

/** If the action fails, the user is told why. */
export function registerCommand(id: string, action: (uri?: vscode.Uri) => unknown): vscode.Disposable {
  return vscode.commands.registerCommand(id, async (argument: unknown) => {
    try {
      await action(argument instanceof vscode.Uri ? argument : undefined);
    } catch (failure) {
      showFailure(`NNEF: ${reasonOf(failure)}`);
    }
  });
}
