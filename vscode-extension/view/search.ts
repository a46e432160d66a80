// Finds modules, tensors, operations and weights by a part of their names. It needs neither the server nor the text.
import { isHelper, type Tree } from "./tree";

/**
 * The keys of what matches, the best first: whole names, then modules, then statements, and last what is hidden.
 * Case does not count, nor which of `.`, `_`, `/` and a space joins two words, since exporters write one for the other.
 */
export function search(tree: Tree, query: string): string[] {
  const plain = (name: string) => name.toLowerCase().replace(/[./ ]/g, "_");
  const wanted = plain(query.trim());
  const hits: { key: string; rank: number }[] = [];
  const consider = (key: string, names: string[], rank: number) => {
    const matching = names.map(plain).filter((name) => name.includes(wanted));
    if (wanted && matching.length > 0) {
      hits.push({ key, rank: matching.includes(wanted) ? 0 : rank });
    }
  };
  const { blocks, nodes } = tree.graph;
  blocks.forEach(({ name, kind }, index) => kind === "module" && consider(tree.blockKeys[index]!, [name], 1));
  nodes.forEach((node, index) => {
    const names = [
      node.label,
      node.module ?? "",
      node.operation,
      ...node.weights.flatMap(({ name, label }) => [name, label ?? ""]),
    ];
    consider(tree.nodeKeys[index]!, names, isHelper(node) ? 3 : 2);
  });
  return hits.sort((one, other) => one.rank - other.rank).map(({ key }) => key);
}
