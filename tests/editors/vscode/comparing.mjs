// Runs in f16, against arrays and against tract, and what the text and the graph view then show.
import fs from "node:fs";
import { withWorkbench, write } from "./workbench.mjs";

export async function comparing({ scratch, workspace, programs }) {
  const graph = `${workspace}/pool/graph.nnef`;
  write(graph, fs.readFileSync(graph, "utf8").replace("relu(small)", "mul(small, 1000000.0)"));
  // The user's setting has to win, although the workspace is trusted.
  write(`${workspace}/.vscode/settings.json`, JSON.stringify({ "nnef.python": `${scratch}/of-the-workspace` }));
  const settings = { "nnef.python": `${scratch}/of-the-user` };

  await withWorkbench({ scratch, programs: [programs], settings }, async (code) => {
    await code.load(workspace, "pool/graph.nnef");
    await code.hint("[N, 8, H, W]").waitFor();
    await code.command("NNEF: Show Graph");
    await code.item("result").first().waitFor();

    await code.command("NNEF: Run in f16");
    await code.choose("Made-up data");
    await code.toast("the output differs from").waitFor();
    await code.withText(code.graph.locator(".node.error .badge.share"), "∞").waitFor();
    await code.goTo(7, 6);
    await code.hover("Relative error 0.000");

    await code.command("NNEF: Run Against Arrays");
    await code.choose("io.npz");
    await code.toast("Expected arrays").waitFor();

    await code.command("NNEF: Run Against tract");
    await code.choose("io.npz");
    await code.toast("of-the-user").waitFor();
  });
}
