// "Compare with…": the list of changes in the explorer, and the way from each to both texts.
import path from "node:path";
import * as vscode from "vscode";
import { graphIn } from "./archives";
import type { Change, ChangedLine, ChangePlace, ModelDiff } from "./protocol";
import type { Server } from "./server";

const VIEW = "nnef.changes";
const GO_TO_CHANGE = "nnef.goToChange";
const ICONS: Record<string, string> = { added: "diff-added", removed: "diff-removed" };

/** A change, or one of its places if it has several. */
interface Row {
  change: Change;
  place?: ChangePlace;
}

interface Comparison {
  old: vscode.Uri;
  new: vscode.Uri;
  changes: Change[];
}

function where({ oldLine, newLine, name }: ChangePlace): string {
  const lines = [oldLine, newLine].map((line) => (line === null ? "–" : line + 1));
  return `${lines.join(" → ")} ${name}`.trim();
}

function titleOf({ path: file }: vscode.Uri): string {
  const { dir, base } = path.posix.parse(file);
  return base === "graph.nnef" ? path.posix.basename(dir) : base;
}

async function askForOldModel(graph: vscode.Uri): Promise<string | undefined> {
  const title = "The old model";
  const files = await vscode.workspace.findFiles("**/*.{nnef,nnef.tgz,nnef.tar,nnef.tar.gz}", undefined, 500);
  const choices: (vscode.QuickPickItem & { file?: vscode.Uri })[] = files
    .filter((file) => file.path !== graph.path && graphIn(file).path !== graph.path)
    .map((file) => ({ label: vscode.workspace.asRelativePath(file), file }))
    .sort((one, other) => one.label.localeCompare(other.label));
  const choice = await vscode.window.showQuickPick([...choices, { label: "Another file…" }], { title });
  return choice && (choice.file ?? (await vscode.window.showOpenDialog({ title }))?.[0])?.fsPath;
}

async function showLine(uri: vscode.Uri, line: number | null, viewColumn: vscode.ViewColumn): Promise<void> {
  const document = await vscode.workspace.openTextDocument(uri);
  const selection = line === null ? undefined : document.lineAt(Math.min(line, document.lineCount - 1)).range;
  await vscode.window.showTextDocument(document, { viewColumn, selection, preserveFocus: true });
}

/** The last comparison. Its lines are those of that moment, so an edit of either text takes the marks away. */
export class Changes implements vscode.TreeDataProvider<Row> {
  private comparison?: Comparison;
  private isOutdated = false;
  private readonly changed = new vscode.EventEmitter<undefined>();
  readonly onDidChangeTreeData = this.changed.event;
  private readonly view = vscode.window.createTreeView(VIEW, { treeDataProvider: this });

  constructor(private readonly server: Server) {}

  register(): vscode.Disposable {
    return vscode.Disposable.from(
      this.view,
      vscode.commands.registerCommand(GO_TO_CHANGE, (place: ChangePlace) => this.goTo(place)),
      vscode.workspace.onDidChangeTextDocument(({ document, contentChanges }) => {
        if (contentChanges.length > 0 && !this.isOutdated && this.sideOf(document.uri)) {
          this.isOutdated = true;
          this.view.message = "A text was edited, so these lines may be out of date. Compare again.";
          this.changed.fire(undefined);
        }
      }),
    );
  }

  async compare(graph: vscode.Uri): Promise<void> {
    const old = await askForOldModel(graph);
    if (old) {
      await this.show(graph, await this.server.diff(graph, old));
    }
  }

  async close(): Promise<void> {
    this.comparison = undefined;
    this.changed.fire(undefined);
    await vscode.commands.executeCommand("setContext", "nnef.hasChanges", false);
  }

  /** What the graph view of a document marks. */
  linesIn(uri: vscode.Uri): ChangedLine[] {
    const side = this.isOutdated ? undefined : this.sideOf(uri);
    if (!side) {
      return [];
    }
    return this.comparison!.changes.flatMap(({ message, places }) =>
      places.flatMap((place) => {
        const [lines, main] = [place[`${side}Lines`], place[`${side}Line`]];
        return (lines.length > 0 || main === null ? lines : [main]).map((line) => ({ line, message }));
      }),
    );
  }

  getChildren(row?: Row): Row[] {
    if (row) {
      return row.change.places.map((place) => ({ change: row.change, place }));
    }
    return this.comparison?.changes.map((change) => ({ change })) ?? [];
  }

  getTreeItem({ change, place }: Row): vscode.TreeItem {
    const first = place ?? change.places[0]!;
    const isRepeated = !place && change.places.length > 1;
    const { Collapsed, None } = vscode.TreeItemCollapsibleState;
    return {
      label: place ? where(place) : change.message,
      description: place ? undefined : isRepeated ? `×${change.places.length}` : where(first),
      tooltip: `${change.message}\n${where(first)}`,
      iconPath: place ? undefined : new vscode.ThemeIcon(ICONS[change.kind] ?? "diff-modified"),
      collapsibleState: isRepeated ? Collapsed : None,
      command: { title: "Go to the change", command: GO_TO_CHANGE, arguments: [first] },
    };
  }

  private sideOf(uri: vscode.Uri): "old" | "new" | undefined {
    return (["new", "old"] as const).find((side) => this.comparison?.[side].toString() === uri.toString());
  }

  private async show(graph: vscode.Uri, { oldUri, oldIsArchive, changes, summary }: ModelDiff): Promise<void> {
    const old = oldIsArchive ? graphIn(vscode.Uri.parse(oldUri)) : vscode.Uri.parse(oldUri);
    [this.comparison, this.isOutdated] = [{ old, new: graph, changes }, false];
    this.view.description = `${titleOf(old)} → ${titleOf(graph)}`;
    this.view.message = summary;
    this.changed.fire(undefined);
    await vscode.commands.executeCommand("setContext", "nnef.hasChanges", true);
    await vscode.commands.executeCommand(`${VIEW}.focus`);
  }

  /** The new text stays where it is, and the old one opens in a column of its own, which the graph view is not in. */
  private async goTo({ oldLine, newLine }: ChangePlace): Promise<void> {
    const columnOf = (side: string) =>
      vscode.window.visibleTextEditors.find(({ document }) => this.sideOf(document.uri) === side)?.viewColumn;
    if (this.comparison) {
      await showLine(this.comparison.new, newLine, columnOf("new") ?? vscode.ViewColumn.One);
      await showLine(this.comparison.old, oldLine, columnOf("old") ?? vscode.window.tabGroups.all.length + 1);
    }
  }
}
