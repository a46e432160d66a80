// Scenarios with the server on PATH.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { eventually, withWorkbench, write } from "./workbench.mjs";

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
  });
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

export async function graph({ scratch, workspace, programs }) {
  const markup = "<img src=x>";
  const chain = Array.from({ length: 3000 }, (_, index) => `t${index + 1} = relu(t${index});`);
  const head = ["version 1.0;", "graph chain( t0 ) -> ( t3000 ) {", "t0 = external(shape = [1, 2]);"];
  write(`${workspace}/chain.nnef`, [...head, ...chain, `i"${markup}" = relu(t3000);`, "}"].join("\n"));

  write(`${workspace}/other.nnef`, [...head, "t3000 = relu(t0);", "}"].join("\n"));

  await withWorkbench({ scratch, programs: [programs] }, async (code) => {
    const selected = (name) => code.node(name).and(code.graph.locator(".selected"));
    await code.load(workspace, "pool/graph.nnef");
    await code.hint("[N, 8, H, W]").waitFor();
    await code.command("NNEF: Show Graph");
    await code.withText(code.graph.locator(".edge text"), "[N, 8, H, W]").waitFor();
    assert.equal(await code.graph.locator(".node").count(), 4);
    assert.equal(await code.node("features").locator(".weight").textContent(), "filter [8, 3, 3, 3]");

    await code.node("small").click();
    await code.cursorOn(8).waitFor();
    await code.goTo(6, 5);
    await selected("features").waitFor();
    await code.goTo(9, 18);
    await selected("result").waitFor();
    await code.page.keyboard.type("u");
    await code.node("result").and(code.graph.locator(".error")).waitFor();

    const before = await code.node("small").boundingBox();
    await code.page.mouse.move(before.x + 10, before.y + 10);
    await code.page.mouse.down();
    await code.page.mouse.move(before.x + 70, before.y + 10, { steps: 4 });
    await code.page.mouse.up();
    await eventually("the pan", async () => (await code.node("small").boundingBox()).x > before.x + 50);
    await code.graph.locator("#zoom-in").click();
    await eventually("the zoom", async () => (await code.node("small").boundingBox()).width > before.width * 1.2);
    assert.equal(await selected("result").count(), 1, "a drag that starts on a node is no click");

    await code.goTo(1, 1);
    await code.page.locator(".explorer-folders-view").getByText("chain.nnef").click();
    await code.withText(code.graph.locator("#summary"), "150 nodes around the cursor, of 3,002").waitFor();
    await code.goTo(1503, 1);
    await selected("t1500").click();
    await code.graph.locator("#search").fill("img");
    await code.withText(code.graph.locator("#found"), "1 of 1").waitFor();
    await code.withText(code.graph.locator(".selected.match .name"), markup).waitFor();
    assert.equal(await code.graph.locator("img").count(), 0);
    await code.graph.locator("#search").fill("t200");
    await selected("t200").waitFor();
    await code.graph.locator("#search").press("Enter");
    await code.withText(code.graph.locator("#found"), "2 of 11").waitFor();
    await selected("t2000").waitFor();

    // The chain was only previewed, so this closes it. The view has to outlive that.
    await code.goTo(1, 1);
    await code.page.locator(".explorer-folders-view").getByText("other.nnef").click();
    await code.withText(code.graph.locator("#summary"), "chain: 2 nodes").waitFor();
  });
}
