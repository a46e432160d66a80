import * as vscode from "vscode";

/** The page holds nothing from the model. That arrives in messages, and the script makes text nodes of it. */
export function graphPage(webview: vscode.Webview, assets: vscode.Uri): string {
  const asset = (name: string) => webview.asWebviewUri(vscode.Uri.joinPath(assets, name)).toString();
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy"
        content="default-src 'none'; base-uri 'none'; form-action 'none'; script-src ${webview.cspSource}; style-src ${webview.cspSource}">
  <link rel="stylesheet" href="${asset("style.css")}">
  <title>Graph</title>
</head>
<body>
  <header>
    <input id="search" type="search" placeholder="Find a tensor or an operation" aria-label="Find a tensor or an operation">
    <output id="found"></output>
    <button id="zoom-out" title="Zoom out" aria-label="Zoom out">−</button>
    <button id="zoom-in" title="Zoom in" aria-label="Zoom in">+</button>
    <button id="fit" title="Show all nodes">Fit</button>
  </header>
  <svg id="canvas" tabindex="0" aria-label="Graph">
    <marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto"><path d="M0 0L8 4L0 8z"/></marker>
    <g id="scene"></g>
  </svg>
  <footer id="summary" role="status">Waiting for the server…</footer>
  <script src="${asset("view.js")}"></script>
</body>
</html>`;
}
