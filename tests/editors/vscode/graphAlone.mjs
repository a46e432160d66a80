// The graph view's page alone, on graphs that the server's code has made. Each step has a model to itself.
import assert from "node:assert/strict";
import fs from "node:fs";
import { startGraphPages } from "./graphPage.mjs";

const LAYERS = "layers.0 … 11";
const HIGH_CONTRAST = {
  kind: "vscode-high-contrast",
  variables: `--vscode-editor-background: black; --vscode-editor-foreground: white; --vscode-focusBorder: rgb(1, 2, 3);
    --vscode-contrastActiveBorder: rgb(4, 5, 6); --vscode-font-family: sans-serif`,
};

const selection = async (view) => (await view.names(".item.selected")).join().split(" = ")[0];
const styleOf = (locator, property) => locator.evaluate((drawn, name) => getComputedStyle(drawn)[name], property);

async function assertReadable(view, name) {
  const [box, pane] = [await view.item(name).boundingBox(), await view.page.locator("#canvas").boundingBox()];
  const isAcross = pane.x <= box.x && box.x + box.width <= pane.x + pane.width;
  assert.ok(isAcross && pane.y <= box.y && box.y + box.height <= pane.y + pane.height, `${name} is in sight`);
  assert.ok((await view.page.locator("#scene").evaluate((scene) => scene.getCTM().a)) >= 0.85, `${name} is readable`);
}

const STEPS = {
  async "it opens on the whole model, and blocks open and close in place"(view, { decoder }) {
    await view.show(decoder);
    const overview = ["tokens", "mask", "embed_out = linear", "past_*", LAYERS, "logits = linear", "logits"];
    assert.deepEqual((await view.names(".item")).sort(), overview.sort());
    assert.equal(await view.item(LAYERS).locator(".repeats").textContent(), "×12");
    await view.toggle(LAYERS);
    await view.toggle("layers.1");
    const [frame, inner] = [await view.item("layers.1").boundingBox(), await view.item("layers_1_gate").boundingBox()];
    assert.ok(frame.y < inner.y && frame.x < inner.x && inner.x + inner.width < frame.x + frame.width);
    assert.equal(await view.item("embed_out").count(), 1);
    await view.toggle("layers.1");
    assert.equal(await view.item("layers_1_gate").count(), 0);
    await view.click("#overview");
    assert.deepEqual((await view.names(".item")).sort(), overview);
  },

  async "extents and aliases are hidden until they are asked for"(view, { decoder }) {
    await view.show(decoder);
    await view.search("layers_2_flat");
    assert.deepEqual(await view.names(".kind-extent, .kind-alias"), []);
    assert.match(await view.text("#details"), /Readslayers_2_same \[S, 32\]layers_2_shape/);
    await view.click("#helpers");
    const helpers = ["layers_2_shape = tract_core_shape_of", "layers_2_same"];
    assert.deepEqual(await view.names(".kind-extent, .kind-alias"), helpers);
  },

  async "an edge without a line has a named stub, and a click on either goes to the other end"(view, { decoder }) {
    await view.show(decoder);
    await view.search("layers_11_mixed");
    const stubs = await view.texts(".stub.sources text");
    assert.equal(stubs.filter((text) => text === "mask").length, 11, "all layers but the first");
    await view.click(view.page.locator(".stub.sources").getByText("past_11", { exact: true }));
    assert.equal(await selection(view), "past_*");
    await assertReadable(view, "past_*");
    await view.search("layers_11_mixed");
    await view.click(view.page.locator(".edge", { hasText: "layers_11_mixed:" }).locator("text"));
    assert.equal(await selection(view), "layers_11_down");
  },

  async "an edge that leads back up is a pair of stubs"(view, { alternating }) {
    const edited = structuredClone(alternating);
    const [source, target] = ["t4", "t3"].map((name) => edited.nodes.findIndex(({ label }) => label === name));
    edited.edges.push({ source, origin: source, target, tensor: "t4", shape: "[S, 8]" });
    await view.show(edited);
    assert.deepEqual(
      [await view.texts(".stub.sources text"), await view.texts(".stub.readers text")],
      [["t4"], ["up.1"]],
    );
  },

  async "nodes are coloured by cost"(view, { decoder }) {
    await view.show(decoder);
    await view.page.selectOption("#colouring", "parameters");
    assert.equal(await view.item(LAYERS).locator(".share").textContent(), "99%");
    assert.equal(await view.item("embed_out").locator(".share").textContent(), "0.5%");
    const heatOf = async (name) => parseInt(await view.item(name).evaluate((item) => item.style.cssText.slice(7)));
    assert.ok((await heatOf(LAYERS)) > (await heatOf("embed_out")) && (await heatOf("tokens")) === 0);
    await view.page.selectOption("#colouring", "family");
    assert.deepEqual(await view.texts(".share"), []);
  },

  async "faults are counted, show on closed blocks, and are stepped through"(view, { faulty }) {
    await view.show(faulty);
    assert.equal(await view.text("#next-fault"), "✕ 2");
    assert.deepEqual(await view.texts(".closed.holds-error .badge"), ["✕ 1"]);
    await view.click("#next-fault");
    assert.match(await view.text("#details"), /`z`/, "a fault of the header is on no node");
    assert.deepEqual((await view.sent()).at(-1), { type: "reveal", line: 2, inQuant: false, how: "point" });
    await view.press("F8");
    assert.equal(await selection(view), "layers_7_masked");
    await assertReadable(view, "layers_7_masked");
    assert.match(await view.text("#details .fault"), /`mull`/);
    assert.match(await view.item("layers_7_masked").getAttribute("aria-description"), /`mull`/);
    assert.equal(await view.text("#next-fault"), "✕ 2 · 2 of 2");
  },

  async "search finds modules and labels, and brings them to a readable size"(view, { decoder }) {
    await view.show(decoder);
    await view.toggle(LAYERS);
    await view.click("#fit");
    await view.search("layers.10");
    assert.equal(await selection(view), "layers.10");
    await assertReadable(view, "layers.10");
    await view.search("down.weight");
    assert.equal(await view.text("#found"), "1 of 12");
    assert.equal(await view.item("layers.4").locator(".badge").textContent(), "1 hit");
    await view.press("Shift+Enter");
    await assertReadable(view, "layers_11_down");
    assert.equal(await view.item("layers_0_down").count(), 0, "what was opened for the last hit closes again");
    const insistences = (await view.sent()).flatMap(({ how }) => how ?? []);
    assert.deepEqual([...new Set(insistences)], ["point"], "a search never brings the text to the front");
  },

  async "another model starts afresh, and an edit keeps the place"(view, { decoder, faulty, alternating }) {
    await view.show(decoder, "edited");
    await view.search("layers_9_mixed");
    const before = await view.item("layers_9_mixed").boundingBox();
    await view.show(faulty, "edited");
    const after = await view.item("layers_9_mixed").boundingBox();
    assert.ok(Math.abs(after.x - before.x) < 1 && Math.abs(after.y - before.y) < 1);
    await view.show(alternating, "other", 139);
    assert.equal(await view.text("#found"), "No results");
    await assertReadable(view, "mix.1");
  },

  async "another model is in sight though it changes before its first picture"(view, { decoder, alternating }) {
    await view.show(decoder);
    await view.search("layers_11_down");
    const versions = [alternating, { ...alternating, name: "renamed" }];
    await view.post(...versions.map((graph) => ({ type: "graph", uri: "changing", graph })));
    await assertReadable(view, "mix.1");
  },

  async "keys follow edges, and focus and matches show in high contrast"(view, { decoder }) {
    await view.show(decoder);
    await view.search("layers_3_masked");
    assert.equal(await styleOf(view.item("layers_3_masked").locator(".ring"), "stroke"), "rgb(4, 5, 6)");
    await view.press("ArrowDown", "ArrowDown");
    assert.equal(await selection(view), "layers_3_flat");
    assert.equal(await styleOf(view.item("layers_3_flat"), "outline"), "rgb(1, 2, 3) solid 3px");
    await view.press("ArrowUp", "ArrowUp");
    assert.equal(await selection(view), "layers_3_gate");
    await view.press("ArrowRight");
    assert.equal(await selection(view), "mask");
    await view.press("ArrowRight", "Enter");
    assert.equal((await view.sent()).at(-1).how, "open");
    await view.press("Escape");
    assert.deepEqual(await view.names(".closed:focus"), ["layers.3"]);
  },

  async "a drag pans and is no click, and a button zooms"(view, { alternating }) {
    await view.show(alternating);
    const before = await view.item("up.1").boundingBox();
    await view.page.mouse.move(before.x + 20, before.y + 20);
    await view.page.mouse.down();
    await view.page.mouse.move(before.x + 80, before.y + 20, { steps: 4 });
    await view.page.mouse.up();
    await view.settled();
    assert.equal(Math.round((await view.item("up.1").boundingBox()).x - before.x), 60);
    assert.deepEqual(await view.names(".open"), []);
    await view.click("#zoom-in");
    assert.ok((await view.item("up.1").boundingBox()).width > before.width * 1.2);
  },

  async "a shortened name keeps its numbers whole"(view, { decoder }) {
    const edited = structuredClone(decoder);
    const node = edited.nodes.find(({ label }) => label === "embed_out");
    Object.assign(node.weights[0], { label: "model_decoder_layers_39_feed_forward_gate_weight" });
    await view.show(edited);
    assert.equal(await view.item("embed_out").locator(".weight").textContent(), "…39_feed_forward_gate_weight [8, 4]");
  },

  async "a weight drops the scope of its reader, and words may be searched with spaces"(view, { decoder }) {
    const edited = structuredClone(decoder);
    const node = edited.nodes.find(({ label }) => label === "embed_out");
    node.label = "_0_7__bn__input_batch_norm0";
    node.weights = ["_0_7__bn__running_mean_0_running_mean", "_1__bias_0_bias"].map((label) => ({
      ...node.weights[0],
      label,
    }));
    await view.show(edited);
    await view.search("running mean");
    assert.deepEqual(await view.texts(".item.selected .weight"), ["running_mean [8, 4]", "_1__bias_0_bias [8, 4]"]);
  },

  async "a long list is cut into parts, and names stay text"(view, { chain }) {
    await view.show(chain);
    assert.ok((await view.names(".item")).length < 20);
    await view.search("img");
    assert.equal(await view.text(".selected.match .name"), "<img src=x>");
    assert.equal(await view.page.locator("img").count(), 0);
  },

  async "a narrow pane keeps its search box"(view, { faulty }) {
    await view.show(faulty);
    await view.page.setViewportSize({ width: 220, height: 500 });
    await view.search("gate");
    assert.ok((await view.page.locator("#search").boundingBox()).width > 120);
  },
};

export async function graphAlone({ scratch, workspace }) {
  const names = ["decoder", "faulty", "alternating", "chain"];
  const graphs = Object.fromEntries(
    names.map((name) => [name, JSON.parse(fs.readFileSync(`${workspace}/${name}.json`))]),
  );
  const pages = await startGraphPages(scratch);
  try {
    const view = await pages.open();
    await view.setTheme(HIGH_CONTRAST);
    for (const [name, step] of Object.entries(STEPS)) {
      console.log(name);
      await view.search("");
      await view.sent();
      await step(view, graphs).catch(async (failure) => {
        await view.page.screenshot({ path: `${scratch}/failure.png` });
        console.error(`The page is in ${scratch}/failure.png`);
        throw failure;
      });
      assert.deepEqual(view.failures, []);
    }
  } finally {
    await pages.close();
  }
}
