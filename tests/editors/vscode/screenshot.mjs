// Makes the pictures in docs/images, and the extension's icon. It needs pngquant.
// After `bash .ci/editors`: node tests/editors/vscode/screenshot.mjs [FOLDER_OF_NNEF_LSP]
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { launchBrowser, ROOT } from "./browser.mjs";
import { withWorkbench, write } from "./workbench.mjs";

const EXTENSION = `${ROOT}/vscode-extension`;
const SETTINGS = {
  "breadcrumbs.enabled": false,
  "editor.fontSize": 13,
  "editor.hover.above": false,
  "editor.lightbulb.enabled": "off",
  "editor.stickyScroll.enabled": false,
  "workbench.activityBar.location": "hidden",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.editor.doubleClickTabToToggleEditorGroupSizes": "maximize",
};

function lineOf(model, tensor) {
  const lines = fs.readFileSync(`${ROOT}/examples/${model}/graph.nnef`, "utf8").split("\n");
  return lines.findIndex((line) => line.includes(` ${tensor} =`)) + 1;
}

/** With a palette, a picture is less than half as large. */
function store(picture, file) {
  fs.writeFileSync(file, execFileSync("pngquant", ["--nofs", "--strip", "-"], { input: picture }));
}

async function photograph(code, name, subject = code.page.locator(".part.editor")) {
  store(await subject.screenshot({ animations: "disabled" }), `${ROOT}/docs/images/${name}.png`);
}

async function icon() {
  const browser = await launchBrowser();
  const page = await browser.newPage({ viewport: { width: 256, height: 256 } });
  await page.setContent(`<body style="margin: 0">${fs.readFileSync(`${EXTENSION}/icon.svg`, "utf8")}`);
  store(await page.screenshot({ omitBackground: true }), `${EXTENSION}/icon.png`);
  await browser.close();
}

async function open(code, model, width, height) {
  await code.command("View: Close All Editors");
  await code.page.setViewportSize({ width, height });
  await code.press("Control+p");
  await code.answer(`${model}/graph.nnef`);
  await code.choose(model);
  await code.editor.and(code.page.locator(`[data-uri*="/${model}/"]`)).waitFor();
  await code.statusWith("khronos").waitFor();
  await code.goTo(1, 1);
  await code.lens("Run").waitFor();
}

async function wholeWindow(code) {
  await code.command("NNEF: Show Graph");
  await code.item("image").waitFor();
  const sash = await code.page.locator(".part.editor .monaco-sash.vertical:not(.disabled)").first().boundingBox();
  await code.page.mouse.move(sash.x + sash.width / 2, 300);
  await code.page.mouse.down();
  await code.page.mouse.move(880, 300, { steps: 5 });
  await code.page.mouse.up();
  await code.page.mouse.move(0, 0);
  await code.goTo(lineOf("unet", "down3"), 6);
  await code.item("down3").and(code.graph.locator(".selected")).waitFor();
  await code.hover("H // 8");
  await photograph(code, "vscode", code.page);
}

async function shapes(code) {
  await open(code, "unet", 860, 480);
  await code.hint("[N, 8, H, W]").waitFor();
  await code.withText(code.editor.locator(".codelens-decoration"), "enc1:").waitFor();
  await photograph(code, "shapes");
}

async function fault(code) {
  await open(code, "edges", 860, 440);
  await code.goTo(8, 29);
  await code.hover("shape-mismatch");
  await photograph(code, "fault");
}

async function run(code) {
  await open(code, "unet", 860, 560);
  await code.runFromLens("N = 1");
  await code.command("Notifications: Clear All Notifications");
  await code.goTo(lineOf("unet", "conv1"), 6);
  await code.hover("mean");
  await photograph(code, "run");
}

async function summary(code) {
  await open(code, "resnet50", 860, 600);
  await code.command("NNEF: Show Summary");
  await code.line("Parameters").waitFor();
  await photograph(code, "summary");
}

async function graph(code) {
  await open(code, "resnet50", 860, 1040);
  await code.command("NNEF: Show Graph");
  await code.item("image").waitFor();
  await code.goTo(lineOf("resnet50", "layer1_0_conv2"), 6);
  await code.item("layer1_0_conv2").and(code.graph.locator(".selected")).waitFor();
  await code.page.locator(".tab", { hasText: "Graph of" }).dblclick();
  await code.graph.locator("#zoom-out").click();
  await code.page.mouse.move(0, 0);
  // Nothing tells when the view has come to rest.
  await code.page.waitForTimeout(2000);
  await photograph(code, "graph");
}

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "nnef-screenshot-"));
const workspace = `${scratch}/examples`;
for (const model of ["unet", "resnet50"]) {
  fs.cpSync(`${ROOT}/examples/${model}`, `${workspace}/${model}`, { recursive: true });
}
write(`${workspace}/edges/graph.nnef`, fs.readFileSync(`${EXTENSION}/walkthrough/faulty.nnef`, "utf8"));
const programs = [path.resolve(process.argv[2] ?? `${ROOT}/.venv/bin`)];

await icon();
await withWorkbench({ scratch, programs, settings: SETTINGS, viewport: { width: 1400, height: 680 } }, async (code) => {
  await code.load(workspace, "unet/graph.nnef");
  await code.lens("Run").waitFor();
  await code.command("View: Toggle Primary Side Bar Visibility");
  for (const picture of [wholeWindow, shapes, fault, run, summary, graph]) {
    await picture(code);
  }
});
fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
