// node graph_view.mjs FOLDER, which graph_view.py calls. It opens the largest closed block, again and again.
import fs from "node:fs";
import { startGraphPages } from "../tests/editors/vscode/graphPage.mjs";

const ROUNDS = 3;
const LEVELS = 3;
/** What people still take for an immediate answer. */
const MILLISECONDS_UNNOTICED = 100;

/** Runs in the page. It ends once the frame with the new picture has been painted. */
async function clickAndAwaitFrame(title) {
  title.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  do {
    await new Promise(requestAnimationFrame);
  } while (document.getElementById("canvas").ariaBusy === "true");
  await new Promise((resolve) => setTimeout(resolve));
}

/** Runs in the page. It ends once the page has done what it does while the mouse rests on a block. */
async function pointAt(title) {
  title.dispatchEvent(new PointerEvent("pointermove", { bubbles: true }));
  await new Promise((resolve) => setTimeout(resolve, 500));
  await new Promise((resolve) => requestIdleCallback(resolve));
}

/** Runs in the page. */
function largestOf(blocks) {
  const size = (block) => parseInt(block.querySelector(".figures")?.textContent.replaceAll(",", "") ?? "0");
  return blocks.toSorted((one, other) => size(other) - size(one))[0]?.querySelector(".title");
}

/** The processor time of the page's thread for each step, in a fresh page that has laid nothing out. */
async function round(pages, graph, { pointsFirst }) {
  const view = await pages.open();
  const session = await view.page.context().newCDPSession(view.page);
  await session.send("Performance.enable", { timeDomain: "threadTicks" });
  const spent = async () => {
    const { metrics } = await session.send("Performance.getMetrics");
    return 1000 * metrics.find(({ name }) => name === "TaskDuration").value;
  };
  const steps = [];
  const measure = async (name, action) => {
    const before = await spent();
    await action();
    const milliseconds = (await spent()) - before;
    steps.push({ name, milliseconds, items: await view.page.evaluate("document.querySelectorAll('.item').length") });
  };
  await measure("The first picture", () => view.show(graph));
  for (let level = 0; level < LEVELS; level++) {
    const blocks = await view.page.evaluateHandle(() => [...document.querySelectorAll(".closed")]);
    const title = await blocks.evaluateHandle(largestOf);
    if (title.asElement()) {
      if (pointsFirst) {
        await title.evaluate(pointAt);
      }
      await measure(`Opening \`${await title.textContent()}\``, () => title.evaluate(clickAndAwaitFrame));
    }
  }
  await view.page.close();
  return steps;
}

const folder = process.argv[2];
const pages = await startGraphPages(folder);
console.log(`| Model | Step | Boxes | At once | After pointing | Ratio |`);
console.log("|---|---|--:|--:|--:|--:|");
for (const [model, graph] of Object.entries(JSON.parse(fs.readFileSync(`${folder}/graphs.json`)))) {
  const [sudden, pointed] = [[], []];
  while (sudden.length < ROUNDS) {
    sudden.push(await round(pages, graph, { pointsFirst: false }));
    pointed.push(await round(pages, graph, { pointsFirst: true }));
  }
  for (const [index, { name, items }] of sudden[0].entries()) {
    const median = (rounds) =>
      rounds.map((steps) => steps[index].milliseconds).sort((one, other) => one - other)[ROUNDS >> 1];
    const times = [sudden, pointed].map((rounds) => `${median(rounds).toFixed(0)} ms`).join(" | ");
    console.log(
      `| ${model} | ${name} | ${items} | ${times} | ${(median(pointed) / MILLISECONDS_UNNOTICED).toFixed(2)} |`,
    );
  }
}
await pages.close();
