// Makes the README's picture. After `bash .ci/editors`: node tests/editors/vscode/screenshot.mjs [FOLDER_OF_NNEF_LSP]
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { ROOT } from "./browser.mjs";
import { withWorkbench } from "./workbench.mjs";

const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "nnef-screenshot-"));
const workspace = `${scratch}/examples`;
fs.cpSync(`${ROOT}/examples`, workspace, { recursive: true });
const lines = fs.readFileSync(`${workspace}/unet/graph.nnef`, "utf8").split("\n");
const settings = {
  "breadcrumbs.enabled": false,
  "editor.fontSize": 13,
  "editor.hover.above": false,
  "editor.lightbulb.enabled": "off",
  "workbench.activityBar.location": "hidden",
  "workbench.colorTheme": "Default Dark Modern",
};
const programs = [path.resolve(process.argv[2] ?? `${ROOT}/.venv/bin`)];

await withWorkbench({ scratch, programs, settings, viewport: { width: 1400, height: 680 } }, async (code) => {
  await code.load(workspace, "unet/graph.nnef");
  await code.lens("Run").waitFor();
  await code.command("View: Toggle Primary Side Bar Visibility");
  await code.command("NNEF: Show Graph");
  await code.item("image").waitFor();
  const sash = await code.page.locator(".part.editor .monaco-sash.vertical:not(.disabled)").first().boundingBox();
  await code.page.mouse.move(sash.x + sash.width / 2, 300);
  await code.page.mouse.down();
  await code.page.mouse.move(880, 300, { steps: 5 });
  await code.page.mouse.up();
  await code.page.mouse.move(0, 0);
  await code.goTo(lines.findIndex((line) => line.includes("down3 =")) + 1, 6);
  await code.item("down3").and(code.graph.locator(".selected")).waitFor();
  await code.hover("H // 8");
  await code.screenshot(`${ROOT}/docs/images/vscode.png`);
});
fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
