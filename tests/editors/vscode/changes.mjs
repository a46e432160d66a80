// "Compare with…": the list, the way to both texts, and the marks in the graph view.
import fs from "node:fs";
import { withWorkbench, write } from "./workbench.mjs";

export async function changes({ scratch, workspace, programs }) {
  const text = fs.readFileSync(`${workspace}/pool/graph.nnef`, "utf8");
  write(`${workspace}/before.nnef`, `# The old export.\n${text.replace("relu(small)", "tanh(small)")}`);

  await withWorkbench({ scratch, programs: [programs] }, async (code) => {
    await code.load(workspace, "pool/graph.nnef");
    await code.hint("[N, 8, H, W]").waitFor();
    await code.command("NNEF: Show Graph");
    await code.item("result").first().waitFor();

    await code.command("NNEF: Compare with");
    await code.choose("before.nnef");
    const row = code.page.getByRole("treeitem", { name: /replaced `tanh` by `relu`/ });
    await row.waitFor();
    await code.graph.locator(".node.changed").waitFor();

    await row.click();
    await code.withText(code.page.locator(".view-line"), "tanh(small)").waitFor();
    await code.withText(code.page.locator(".view-line"), "relu(small)").waitFor();

    await code.command("NNEF: Close Comparison");
    await row.waitFor({ state: "hidden" });
    await code.graph.locator(".node.changed").waitFor({ state: "detached" });
  });
}
