// Shows the graph of `/a/model.nnef.tgz`, read-only, as `nnef-archive:/a/model.nnef.tgz/graph.nnef`.
import path from "node:path";
import * as vscode from "vscode";
import { reasonOf, showFailure } from "./messages";
import type { Server } from "./server";

const SCHEME = "nnef-archive";
const GRAPH = "graph.nnef";
const EDITOR = "nnef.archive";

export const graphIn = (archive: vscode.Uri) => vscode.Uri.joinPath(archive, GRAPH).with({ scheme: SCHEME });
const archiveOf = (graph: vscode.Uri) => vscode.Uri.joinPath(graph, "..").with({ scheme: "file" });
const isGraph = (uri: vscode.Uri) => path.posix.basename(uri.path) === GRAPH;

function refuse(uri: vscode.Uri): never {
  throw vscode.FileSystemError.NoPermissions(uri);
}

class ArchiveFiles implements vscode.FileSystemProvider {
  private readonly changes = new vscode.EventEmitter<vscode.FileChangeEvent[]>();
  readonly onDidChangeFile = this.changes.event;
  readonly createDirectory = refuse;
  readonly writeFile = refuse;
  readonly delete = refuse;
  readonly rename = refuse;

  constructor(private readonly server: Server) {}

  async stat(uri: vscode.Uri): Promise<vscode.FileStat> {
    if (!isGraph(uri)) {
      throw vscode.FileSystemError.FileNotFound(uri);
    }
    // The archive's size is that of its weights, and VS Code would refuse a text so large.
    return { ...(await vscode.workspace.fs.stat(archiveOf(uri))), type: vscode.FileType.File, size: 0 };
  }

  readDirectory(): [] {
    return [];
  }

  async readFile(uri: vscode.Uri): Promise<Uint8Array> {
    return Buffer.from(await this.server.archiveText(archiveOf(uri)));
  }

  watch(uri: vscode.Uri): vscode.Disposable {
    const archive = archiveOf(uri);
    // The pattern is not the archive's name, which may hold a glob's special characters.
    const watcher = vscode.workspace.createFileSystemWatcher(
      new vscode.RelativePattern(vscode.Uri.joinPath(archive, ".."), "*"),
    );
    const reload = (changed: vscode.Uri) => {
      if (changed.path === archive.path) {
        this.changes.fire([{ type: vscode.FileChangeType.Changed, uri }]);
      }
    };
    return vscode.Disposable.from(watcher.onDidChange(reload), watcher.onDidCreate(reload), watcher);
  }
}

async function showArchive(server: Server, archive: vscode.Uri, viewColumn?: vscode.ViewColumn): Promise<void> {
  // Asked here for the server's own words on a broken archive, which VS Code would wrap in its own. The server remembers it.
  await server.archiveText(archive);
  // `showTextDocument` would keep the document open for minutes after its tab is closed, and its errors in Problems.
  await vscode.commands.executeCommand("vscode.open", graphIn(archive), { viewColumn, preview: false });
}

/** Only a custom editor can take over a binary file. This one gives way to a text editor as soon as there is a server. */
function redirect(server: Server, archive: vscode.Uri, panel: vscode.WebviewPanel): void {
  const say = (text: string) => {
    panel.webview.html = `<!DOCTYPE html><meta http-equiv="Content-Security-Policy" content="default-src 'none'"><p>${text}</p>`;
  };
  const attempt = () => {
    if (server.state === "running") {
      waiting.dispose();
      say("Reading the archive…");
      void showArchive(server, archive, panel.viewColumn)
        .catch((failure) => showFailure(`Cannot open the archive: ${reasonOf(failure)}`))
        .then(() => void panel.dispose());
    }
  };
  const waiting = server.onDidChange(attempt);
  panel.onDidDispose(() => void waiting.dispose());
  say("The archive opens as soon as the NNEF server is running. To start it, run <b>NNEF: Restart Server</b>.");
  attempt();
}

export async function openArchive(server: Server, given?: vscode.Uri): Promise<void> {
  const archive = given ?? (await vscode.window.showOpenDialog({ filters: { Archives: ["tgz", "tar", "gz"] } }))?.[0];
  if (archive) {
    await showArchive(server, archive);
  }
}

export function registerArchives(server: Server): vscode.Disposable {
  return vscode.Disposable.from(
    vscode.workspace.registerFileSystemProvider(SCHEME, new ArchiveFiles(server), {
      isReadonly: true,
      isCaseSensitive: true,
    }),
    vscode.window.registerCustomEditorProvider(EDITOR, {
      openCustomDocument: (uri: vscode.Uri) => ({ uri, dispose: () => undefined }),
      resolveCustomEditor: (document: vscode.CustomDocument, panel: vscode.WebviewPanel) =>
        redirect(server, document.uri, panel),
    }),
  );
}
