// Scenarios with the server on PATH.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { ROOT } from "./browser.mjs";
import { eventually, withWorkbench, write } from "./workbench.mjs";

const EXPLANATIONS = fs.readFileSync(`${ROOT}/docs/diagnostics.md`, "utf8").split("\n");

export async function editing({ scratch, workspace, programs }) {
  await withWorkbench({ scratch, programs: [programs] }, async (code) => {
    await code.load(workspace, "pool/graph.nnef");
    await code.hint("[N, 8, H, W]").waitFor();
    await code.statusWith("khronos · N H W").waitFor();

    await code.goTo(8, 6);
    await code.hover("[N, 8, (H + 1) // 2, (W + 1) // 2]");
    await code.press("Escape");

    const squiggle = code.editor.locator(".squiggly-error");
    assert.equal(await squiggle.count(), 0);
    await code.goTo(9, 18);
    await code.page.keyboard.type("u");
    await squiggle.first().waitFor();
    await code.goTo(9, 16);
    await (await code.hover("unknown-operation")).locator("a.code-link").click();
    await code.page.locator('.tab.active[data-resource-name="diagnostics.md"]').waitFor();
    await code.cursorOn(EXPLANATIONS.indexOf("## unknown-operation") + 1).waitFor();
    await code.line("## unknown-operation").waitFor();
    await code.page.locator(".tab.active").click({ button: "middle" });
    await code.line("reluu").waitFor();
    await code.goTo(9, 19);
    const fix = code.withText(code.page.locator(".action-widget .monaco-list-row.focused"), "relu");
    await code.repeatUntil(fix, () => code.press("Escape", "Control+."));
    await code.press("Enter");
    await code.line("= relu(small)").waitFor();
    await squiggle.first().waitFor({ state: "detached" });

    await code.runFromLens("N = 1, H = 32, W = 48");

    await code.status.click();
    await code.choose("Set sizes");
    await code.withText(code.page.locator(".quick-input-title"), "Sizes of N, H, W").waitFor();
    await code.answer("Q=1");
    await code.withText(code.page.locator(".quick-input-message"), "Q is not a symbol").waitFor();
    await code.answer("N=4, H = 10");
    await code.page.locator(".quick-input-message", { hasText: "Q is not" }).waitFor({ state: "hidden" });
    await code.press("Enter");
    await code.statusWith("N=4 H=10 W").waitFor();
    await code.hint("[4, 8, 10, W]").waitFor();

    // The dialect is set after the restart, so a status with both comes from the new server.
    await code.command("NNEF: Restart Server");
    await code.command("NNEF: Set Dialect");
    await code.choose("as tract reads it");
    await code.statusWith("tract · N=4 H=10 W").waitFor();
    await code.command("NNEF: Run Graph");
    await code.toast("N = 4, H = 10").waitFor();

    // The extension's default for `hints` must not override the file.
    write(`${workspace}/nnef-lsp.toml`, "hints = false");
    await code.hint("[4, 8, 10, W]").waitFor({ state: "detached" });
    write(`${workspace}/.vscode/settings.json`, { "nnef.sizes": { W: 6 } });
    await code.statusWith("N=4 H=10 W=6").waitFor();

    // Once `N` is renamed its size is forgotten, so the next server does not bind a new symbol of that name.
    const renameBatch = async (name) => {
      await code.goTo(5, 60);
      await code.press("Shift+ArrowRight", name, "Escape");
    };
    await renameBatch("B");
    await code.statusWith("H=10 W=6 B").waitFor();
    await code.command("NNEF: Restart Server");
    await code.command("NNEF: Set Dialect");
    await code.choose("the standard");
    await code.statusWith("khronos · H=10 W=6 B").waitFor();
    await renameBatch("N");
    await code.statusWith("H=10 W=6 N").waitFor();

    await code.goTo(1, 1);
    await code.press("Control+/");
    await code.line("# version 1.0;").waitFor();
    await code.press("Control+/");

    await code.goTo(8, 1);
    await code.press("Shift+ArrowDown");
    const extract = code.withText(code.page.locator(".action-widget .monaco-list-row.focused"), "Extract 1 statement");
    await code.repeatUntil(extract, () => code.press("Control+Shift+r"));
    await code.press("Enter");
    await code.line("graph pool( features )").waitFor();
  });
}

export async function snippets({ scratch, workspace, programs }) {
  write(`${workspace}/new.nnef`, "");

  // A hint would stand in the middle of the text that is expected.
  await withWorkbench({ scratch, programs: [programs], settings: { "nnef.hints": false } }, async (code) => {
    const suggestions = code.page.locator(".suggest-widget.visible");
    const insert = async (name, description) => {
      await code.page.keyboard.type(name);
      const chosen = code.withText(suggestions.locator(".monaco-list-row.focused"), description);
      await code.repeatUntil(chosen, () => code.press("Escape", "Control+Space"));
      await code.press("Tab");
    };
    // Tab takes a suggestion if there is one, so it is pressed only once the editor has found that there is none.
    const fill = async (name) => {
      await code.page.keyboard.type(name);
      await code.repeatUntil(code.withText(suggestions, "No suggestions"), () => code.press("Control+Space"));
      await code.press("Tab");
    };
    await code.load(workspace, "new.nnef");
    await code.statusWith("khronos").waitFor();
    await code.goTo(1, 1);

    await insert("model", "A whole file");
    await code.line("graph network( input )").waitFor();
    await fill("m");
    await fill("input");
    await code.page.keyboard.type("y");
    await code.line("graph m( input ) -> ( y )").waitFor();

    await code.press("Escape");
    await code.goTo(5, 1);
    await code.press("Control+Enter");
    await insert("weight", "A variable");
    await code.line("weight = variable").waitFor();
    await fill("w");
    await code.page.keyboard.type("8");
    await code.line("w = variable<scalar>(shape = [8], label = 'w');").waitFor();

    await code.press("Escape");
    await followWalkthrough(code);
  });
}

async function followWalkthrough(code) {
  const shown = (text) => code.withText(code.page.locator(".editor-group-container .view-line"), text);
  // The run comes first, since it needs the server to know a document that has only just been opened.
  const steps = [
    ["run", "Run the Example", code.toast("N = 1, H = 64, W = 96")],
    ["faults", "Open a Faulty Model", shown("graph edges(")],
    ["shapes", "Open the Example", shown("graph unet(")],
    ["summary", "Summarise the Example", shown("Total")],
    ["graph", "Draw the Example", code.page.locator(".tab", { hasText: "Graph of" })],
  ];
  await code.command("Welcome: Open Walkthrough");
  await code.answer("NNEF");
  await code.choose("Get Started with NNEF");
  const picture = code.page.locator(".getting-started-media img");
  await eventually("the first picture", () => picture.evaluate((image) => image.naturalWidth > 0));
  for (const [id, button, result] of steps) {
    const step = code.page.locator(`.getting-started-step[data-step-id$="#${id}"]`);
    await step.locator(".step-title").click();
    assert.equal(await step.locator(".codicon.complete").count(), 0);
    await step.locator(".monaco-button", { hasText: button }).click();
    await result.waitFor();
    await step.locator(".codicon.complete").waitFor();
  }
}

export async function archive({ scratch, workspace, programs }) {
  const graph = fs.readFileSync(`${workspace}/pool/graph.nnef`, "utf8");
  const pack = (text) => {
    write(`${scratch}/packed/graph.nnef`, text);
    execFileSync("tar", ["-czf", `${scratch}/packed.tgz`, "-C", `${scratch}/packed`, "graph.nnef"]);
    fs.renameSync(`${scratch}/packed.tgz`, `${workspace}/pool.nnef.tgz`);
  };
  pack(graph.replace("relu", "rleu"));
  write(`${workspace}/broken.nnef.tgz`, "not an archive");

  await withWorkbench({ scratch, programs: [programs] }, async (code) => {
    const openInExplorer = (name) => code.page.locator(".explorer-folders-view").getByText(name).click();
    await code.load(workspace, "quantised/graph.quant");
    await code.editor.locator(".squiggly-error, .squiggly-warning").first().waitFor();

    await openInExplorer("pool.nnef.tgz");
    await code.hint("[N, 8, H, W]").waitFor();
    await code.editor.locator(".squiggly-error").first().waitFor();
    await code.page.locator('.tab[data-resource-name="pool.nnef.tgz"]').waitFor({ state: "detached" });
    await code.goTo(8, 6);
    await code.hover("(H + 1) // 2");
    await code.press("Escape", "x");
    await code.withText(code.page.locator(".monaco-editor-overlaymessage"), "read-only").waitFor();

    pack(graph.replace("relu", "tanh"));
    await code.line("tanh(small)").waitFor();
    await code.editor.locator(".squiggly-error").first().waitFor({ state: "detached" });

    const problem = code.withText(code.page.locator(".markers-panel .monaco-list-row"), "rleu");
    pack(graph.replace("relu", "rleu"));
    await code.page.locator('.statusbar-item[id="status.problems"]').click();
    await problem.waitFor();
    await code.page.locator(".tab.active").click({ button: "middle" });
    await problem.waitFor({ state: "detached" });

    await openInExplorer("broken.nnef.tgz");
    await code.toast("Cannot open the archive").waitFor();
  });
}
