// What the text editor shows of a model's blocks.
import assert from "node:assert/strict";
import { eventually, withWorkbench, write } from "./workbench.mjs";

const layer = (n) => `
    w${n} = variable(shape = [8, 8], label = 'layers.${n}.weight');
    shape${n} = tract_core_shape_of(x${n});
    first${n} = slice(shape${n}, axes = [0], begin = [0], end = [1]);
    x${n + 1} = matmul(reshape(x${n}, shape = [squeeze(first${n}, axes = [0]), 8]), w${n});`;
const LAYERS = `version 1.0;
extension tract_registry tract_core;
graph g(x0) -> (x2)
{
    x0 = external(shape = [S, 8]);${layer(0)}${layer(1)}
}
`;
const GREY = "rgb(128, 128, 128)";

export async function blocks({ scratch, workspace, programs }) {
  write(`${workspace}/layers.nnef`, LAYERS);
  await withWorkbench({ scratch, programs: [programs] }, async (code) => {
    await code.load(workspace, "layers.nnef");
    await code.withText(code.editor.locator(".codelens-decoration"), "layers.1: 64 parameters").waitFor();
    const faded = code.line("shape1").getByText("tract_core_shape_of");
    await eventually("grey", async () => (await faded.evaluate((span) => getComputedStyle(span).color)) === GREY);

    await code.goTo(13, 6);
    await code.withText(code.page.locator(".monaco-breadcrumb-item"), "layers.1").waitFor();
    await code.hover("In the module layers.1");
    await code.press("Escape");

    await eventually("the extents to fold away", async () => {
      await code.press("Control+k", "Control+8");
      return (await code.line("slice(shape1").count()) === 0;
    });
    assert.equal(await code.line("matmul(reshape(x1").count(), 1);

    await code.command("NNEF: Show Summary");
    await code.line("Total").waitFor();
  });
}
