// The two programs of the extension, each bundled into a folder. The tests of the graph view bundle that one alone.
import { build } from "esbuild";

const COMMON = { absWorkingDir: import.meta.dirname, bundle: true, minify: true, metafile: true, target: "es2023" };

export function bundleExtension(outdir) {
  return build({ ...COMMON, outdir, entryPoints: ["src/extension.ts"], platform: "node", external: ["vscode"] });
}

export function bundleView(outdir) {
  return build({ ...COMMON, outdir, entryPoints: { view: "view/main.ts", style: "view/style.css" } });
}
