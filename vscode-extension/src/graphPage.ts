/**
 * The page holds nothing from the model. That arrives in messages, and the script makes text nodes of it.
 * `folder` is the address of the built files, and `source` is how a content security policy names their origin.
 */
export function graphPage(folder: string, source: string): string {
  const button = (id: string, label: string, path: string) =>
    `<button id="${id}" title="${label}" aria-label="${label}"><svg viewBox="0 0 16 16"><path d="${path}"/></svg></button>`;
  return `<!DOCTYPE html>
<html lang="en">
<head>
  <meta charset="utf-8">
  <meta http-equiv="Content-Security-Policy"
        content="default-src 'none'; base-uri 'none'; form-action 'none'; script-src ${source}; style-src ${source}">
  <link rel="stylesheet" href="${folder}/style.css">
  <title>Graph</title>
</head>
<body>
  <header>
    <search>
      <input id="search" type="search" placeholder="Find a module, tensor or operation" aria-label="Find a module, tensor or operation">
      <output id="found"></output>
    </search>
    <div id="faults" hidden>
      <button id="next-fault" title="Next fault (F8). With Shift, the one before"></button>
    </div>
    <select id="colouring" aria-label="Colour the nodes by" title="Colour the nodes by">
      <option value="family">Operations</option>
      <option value="macs">Multiply-adds</option>
      <option value="parameters">Parameters</option>
      <option value="error" id="by-error" hidden>Error in the last run</option>
    </select>
    <button id="helpers" aria-pressed="false" title="Show arithmetic on extents, and aliases">Extents</button>
  </header>
  <main>
    <svg id="canvas" tabindex="0" role="application" aria-label="Graph">
      <marker id="arrow" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="8" markerHeight="8" markerUnits="userSpaceOnUse" orient="auto"><path d="M0 0.5L8 4L0 7.5z"/></marker>
      <g id="scene"></g>
    </svg>
    <nav>
      ${button("zoom-in", "Zoom in (+)", "M3 8h10M8 3v10")}
      ${button("zoom-out", "Zoom out (-)", "M3 8h10")}
      ${button("fit", "Fit the picture into the pane", "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10")}
      ${button("overview", "Close all blocks, and show the whole model (Home)", "M4.5 2.5L8 6l3.5-3.5M4.5 13.5L8 10l3.5 3.5")}
    </nav>
  </main>
  <aside id="details" aria-label="Selection" aria-live="polite" hidden></aside>
  <footer id="summary" role="status">Waiting for the server…</footer>
  <script src="${folder}/view.js"></script>
</body>
</html>`;
}
