// node play.mjs SCENARIO SCRATCH WORKSPACE PROGRAMS, where the last is the folder with `nnef-lsp` and its `python`.
import * as blocks from "./blocks.mjs";
import { changes } from "./changes.mjs";
import { comparing } from "./comparing.mjs";
import * as editing from "./editing.mjs";
import * as finding from "./finding.mjs";
import { graphAlone } from "./graphAlone.mjs";
import { graph } from "./graphInEditor.mjs";

const [scenario, scratch, workspace, programs] = process.argv.slice(2);
await { ...blocks, ...editing, ...finding, changes, comparing, graph, graphAlone }[scenario]({
  scratch,
  workspace,
  programs,
});
console.log("scenario passed");
