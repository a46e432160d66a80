// What the graph view needs VS Code for: following the text, the editor's groups, and a reload.
import assert from "node:assert/strict";
import fs from "node:fs";
import { withWorkbench } from "./workbench.mjs";

export async function graph({ scratch, workspace, programs }) {
  const decoder = fs.readFileSync(`${workspace}/decoder.nnef`, "utf8").split("\n");
  const lineOf = (name) => decoder.findIndex((line) => line.startsWith(`${name} =`)) + 1;

  await withWorkbench({ scratch, programs: [programs] }, async (code) => {
    const selected = (name) => code.item(name).and(code.graph.locator(".selected"));
    const found = (text) => code.withText(code.graph.locator("#found"), text);
    const search = (text) => code.graph.locator("#search").fill(text);
    const tab = (text) => code.withText(code.page.locator(".tab"), text);

    await code.load(workspace, "pool/graph.nnef");
    await code.hint("[N, 8, H, W]").waitFor();
    await code.command("NNEF: Show Graph");
    await code.withText(code.graph.locator(".edge text"), "[N, 8, H, W]").waitFor();
    assert.equal(await code.item("features").locator(".weight").textContent(), "filter [8, 3, 3, 3]");

    await code.item("small").click();
    await code.cursorOn(8).waitFor();
    await code.goTo(6, 5);
    await selected("features").waitFor();
    await code.goTo(9, 18);
    await code.page.keyboard.type("u");
    await selected("result").and(code.graph.locator(".node.error")).waitFor();
    await code.press("Control+s");

    // Another model takes the place of this one, with its own count of hits.
    await search("small");
    await found("1 of 1").waitFor();
    // A file opens in the active group, which has to be that of the texts.
    await code.goTo(1, 1);
    await code.page.locator(".explorer-folders-view").getByText("decoder.nnef").dblclick();
    await code.item("layers.0 … 11").waitFor();
    await found("No results").waitFor();
    await code.goTo(lineOf("layers_7_masked"), "layers_7_masked = mu".length);
    await selected("layers_7_masked").waitFor();

    // Going to a definition leads to a document without a graph. The view keeps its own, even once that is closed.
    await code.repeatUntil(code.line("fragment mul("), () => code.press("F12"), 30_000);
    const textTab = code.page.locator('.tab[data-resource-name="decoder.nnef"]');
    await textTab.click({ button: "middle" });
    await textTab.waitFor({ state: "detached" });
    await search("layers.3.gate");
    await selected("layers_3_gate").waitFor();

    // In the text's own group, the view stays in front until it is asked for the text.
    await code.item("layers_3_gate").dblclick();
    await code.cursorOn(lineOf("layers_3_gate")).waitFor();
    await code.command("View: Join All Editor Groups");
    await code.page.locator(".editor-group-container").nth(1).waitFor({ state: "detached" });
    await tab("Graph of decoder.nnef").click();
    await search("layers.5.down");
    await selected("layers_5_down").click();
    await code.item("layers_5_mixed").click();
    await selected("layers_5_mixed").waitFor();
    await code.withText(code.page.locator(".tab.active"), "Graph of").waitFor();

    await code.reload();
    await selected("layers_5_mixed").waitFor();
  });
}
