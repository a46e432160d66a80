// Builds nnef-lsp.vsix: the extension, the graph view, the walkthrough, the server's wheel, and others' licences.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import process from "node:process";
import { createVSIX } from "@vscode/vsce";
import { bundleExtension, bundleView } from "./bundles.mjs";

function licencesOf(bundles) {
  const inputs = bundles.flatMap((bundle) => Object.keys(bundle.metafile.inputs));
  const packages = new Set(inputs.flatMap((input) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(input) ?? []));
  return [...packages].sort().map((folder) => {
    const licence = fs.readdirSync(folder).find((name) => /^licen[cs]e/i.test(name));
    // The licence of elkjs, the Eclipse Public License, asks us to say where its source code is.
    const { name, version, license, repository } = JSON.parse(fs.readFileSync(`${folder}/package.json`, "utf8"));
    const heading = `${name} ${version}, under ${license}. Its source code is at ${repository.url ?? repository}`;
    return `${heading}\n\n${fs.readFileSync(`${folder}/${licence}`, "utf8")}`;
  });
}

process.chdir(import.meta.dirname);
fs.rmSync("dist", { recursive: true, force: true });

const bundles = await Promise.all([bundleExtension("dist"), bundleView("dist")]);
fs.writeFileSync("dist/third-party-licences.txt", licencesOf(bundles).join("\n\n"));
fs.copyFileSync("../LICENSE", "LICENSE");

fs.cpSync("walkthrough", "dist/walkthrough", { recursive: true });
fs.copyFileSync("../examples/unet/graph.nnef", "dist/walkthrough/unet.nnef");
fs.cpSync("../docs/images", "dist/images", { recursive: true });
// An extension's page in VS Code shows only pictures from an https address: none from the package, and no `data:` URI.
// So the page goes without them, and sends its reader to the walkthrough, which has the same ones.
fs.writeFileSync("dist/README.md", fs.readFileSync("README.md", "utf8").replace(/\n^!\[.*\n/gm, ""));

const python = process.platform === "win32" ? "python" : "python3";
const wheel = ["wheel", "--quiet", "--disable-pip-version-check", "--no-deps", "--wheel-dir", "dist", ".."];
execFileSync(python, ["-m", "pip", ...wheel], { stdio: "inherit" });

await createVSIX({
  packagePath: "nnef-lsp.vsix",
  readmePath: "dist/README.md",
  dependencies: false,
  allowMissingRepository: true,
});
