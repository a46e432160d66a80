// The buttons of the walkthrough. Each opens an example beside it, so they work before the user has a model open.
import * as vscode from "vscode";
import { registerCommand } from "./commands";

interface Step {
  id: string;
  example: string;
  command?: string;
}

const STEPS: Step[] = [
  { id: "shapes", example: "unet.nnef" },
  { id: "faults", example: "faulty.nnef" },
  { id: "summary", example: "unet.nnef", command: "nnef.showSummary" },
  { id: "graph", example: "unet.nnef", command: "nnef.showGraph" },
  { id: "run", example: "unet.nnef", command: "nnef.run" },
];

export function registerWalkthrough(assets: vscode.Uri): vscode.Disposable {
  const copies = new Map<string, vscode.TextDocument>();

  /** An untitled copy, which can be edited freely. */
  async function copyOf(example: string): Promise<vscode.TextDocument> {
    let copy = copies.get(example);
    if (!copy || copy.isClosed) {
      const bytes = await vscode.workspace.fs.readFile(vscode.Uri.joinPath(assets, "walkthrough", example));
      copy = await vscode.workspace.openTextDocument({ language: "nnef", content: Buffer.from(bytes).toString() });
      copies.set(example, copy);
    }
    return copy;
  }

  async function play({ example, command }: Step): Promise<void> {
    const { document } = await vscode.window.showTextDocument(await copyOf(example), vscode.ViewColumn.Two);
    if (command) {
      await vscode.commands.executeCommand(command, document.uri);
    }
  }

  // Each step has a command of its own, because VS Code ticks off every step whose command has run.
  return vscode.Disposable.from(
    ...STEPS.map((step) => registerCommand(`_nnef.walkthrough.${step.id}`, () => play(step))),
  );
}
