// Suggests a snippet only on a line that holds nothing else. VS Code suggests one that has a `prefix` everywhere, so
// Tab after a name such as `w` or `input` would insert it in the middle of a statement. The files therefore have none.
import * as vscode from "vscode";
import quantSnippets from "../language/nnef-quant.snippets.json";
import graphSnippets from "../language/nnef.snippets.json";

type Snippets = Record<string, { description: string; body: string[] }>;

function suggest(language: string, snippets: Snippets): vscode.Disposable {
  const items = Object.entries(snippets).map(([label, { description, body }]) => {
    const item = new vscode.CompletionItem({ label, description }, vscode.CompletionItemKind.Snippet);
    item.insertText = new vscode.SnippetString(body.join("\n"));
    return item;
  });
  return vscode.languages.registerCompletionItemProvider(language, {
    provideCompletionItems: (document, position) => (/^\s*\w*\s*$/.test(document.lineAt(position).text) ? items : []),
  });
}

export function registerSnippets(): vscode.Disposable {
  return vscode.Disposable.from(suggest("nnef", graphSnippets), suggest("nnef-quant", quantSnippets));
}
