// Runs that compare: with a file of arrays, with tract, or with a lower precision.
import path from "node:path";
import * as vscode from "vscode";
import type { RunOptions } from "./protocol";
import type { Server } from "./server";

/** The last choice for each document, which is offered first. */
const lastFiles = new Map<string, string>();

/** The `.npz` files in a model's folder, and beside that folder or its archive. */
async function filesNear(graph: vscode.Uri): Promise<string[]> {
  if (graph.scheme === "untitled") {
    return [];
  }
  const folder = path.dirname(graph.fsPath);
  const listed = [...new Set([folder, path.dirname(folder)])].map(async (each) => {
    const entries = await Promise.resolve(vscode.workspace.fs.readDirectory(vscode.Uri.file(each))).catch(() => []);
    return entries.filter(([name]) => name.endsWith(".npz")).map(([name]) => path.join(each, name));
  });
  return (await Promise.all(listed)).flat();
}

/** A path, null for made-up data, or undefined if the question was dismissed. */
async function askForArrays(graph: vscode.Uri, title: string, mayMakeUp: boolean): Promise<string | null | undefined> {
  const last = lastFiles.get(graph.toString());
  const files = [...new Set([...(last ? [last] : []), ...(await filesNear(graph))])];
  const choices: (vscode.QuickPickItem & { file?: string | null })[] = [
    ...files.map((file) => ({ label: path.basename(file), description: path.dirname(file), file })),
    ...(mayMakeUp ? [{ label: "Made-up data", file: null }] : []),
    { label: "Another file…" },
  ];
  const choice = await vscode.window.showQuickPick(choices, { title });
  if (!choice || choice.file === null) {
    return choice?.file;
  }
  const browse = () => vscode.window.showOpenDialog({ title, filters: { "NumPy arrays": ["npz"] } });
  const file = choice.file ?? (await browse())?.[0]?.fsPath;
  if (file) {
    lastFiles.set(graph.toString(), file);
  }
  return file;
}

function tolerances(): RunOptions {
  const section = vscode.workspace.getConfiguration("nnef.run");
  return { rtol: section.get<number | null>("rtol"), atol: section.get<number | null>("atol") };
}

export async function runAgainstArrays(server: Server, graph: vscode.Uri): Promise<void> {
  const expect = await askForArrays(graph, "The inputs and the expected arrays", false);
  if (expect) {
    await server.run(graph, { expect, ...tolerances() });
  }
}

/** Asks for the inputs, and runs on them. */
export async function runOnInputs(server: Server, graph: vscode.Uri, options: RunOptions): Promise<void> {
  const inputs = await askForArrays(graph, "The inputs", true);
  if (inputs !== undefined) {
    // A tolerance that suits `f32` would fail every model in a lower precision.
    await server.run(graph, { inputs, ...options, ...(options.precision ? {} : tolerances()) });
  }
}
