// The model as a tree of items: the blocks, and in them the statements.
import type { Block, BlockGraph, Fault, GraphNode } from "../src/protocol";
import { moduleLabel } from "./wording";

/** The time of a layout grows faster than the number of items, so a longer list is cut into parts. */
const MOST_CHILDREN = 150;
const CHILDREN_OF_A_PART = 50;

export type Measure = "macs" | "parameters";

/** A statement, an output, a block, a part of a long block, or the whole model. */
export interface Item {
  /** Stays the same across edits, as positions in the graph's lists do not. */
  key: string;
  node?: GraphNode;
  block?: Block;
  label: string;
  /** The full name of the innermost module that it is, or is in. */
  module: string;
  parent?: Item;
  children: Item[];
  /** The position of its first node in the graph. */
  order: number;
  line: number;
  endLine: number;
  statements: number;
  /** NaN where it is not known. */
  cost: Record<Measure, number>;
  faults: Fault[];
  /** Its relative error in the last run. For a block, that of its last statement that has one. */
  error?: number;
}

export const isHelper = ({ kind }: GraphNode) => kind === "extent" || kind === "alias";

/** The item, then each block around it, up to the whole model. */
export function lineage(item: Item): Item[] {
  return item.parent ? [item, ...lineage(item.parent)] : [item];
}

function uniqueKeys(names: string[]): string[] {
  const counts = new Map<string, number>();
  return names.map((name) => {
    counts.set(name, (counts.get(name) ?? 0) + 1);
    return `${counts.get(name)} ${name}`;
  });
}

function groupOf(key: string, label: string, module: string, members: Item[]): Item {
  const children = members.length > MOST_CHILDREN ? partsOf(members, module) : members;
  const total = (amount: (child: Item) => number) => children.reduce((sum, child) => sum + amount(child), 0);
  const group: Item = {
    key,
    label,
    module,
    children,
    order: children[0]?.order ?? 0,
    line: Math.min(...children.map((child) => child.line)),
    endLine: Math.max(...children.map((child) => child.endLine)),
    statements: total((child) => child.statements),
    cost: { macs: total((child) => child.cost.macs), parameters: total((child) => child.cost.parameters) },
    faults: children.flatMap((child) => child.faults),
    error: children.findLast((child) => child.error !== undefined)?.error,
  };
  children.forEach((child) => (child.parent = group));
  return group;
}

/** Inputs and outputs stay outside the parts, unless it is they that are too many. */
function partsOf(members: Item[], module: string): Item[] {
  const isEnd = ({ node, block }: Item) => /^(in|out)put/.test(node?.kind ?? block?.kind ?? "");
  const ends = members.filter(isEnd).length < CHILDREN_OF_A_PART ? members.filter(isEnd) : [];
  const inner = members.filter((member) => !ends.includes(member));
  const size = Math.max(CHILDREN_OF_A_PART, Math.ceil(inner.length / 12));
  const parts = Array.from({ length: Math.ceil(inner.length / size) }, (_, index) => {
    const part = inner.slice(index * size, (index + 1) * size);
    return groupOf(`part ${size} ${part[0]!.key}`, `${part[0]!.label} … ${part.at(-1)!.label}`, module, part);
  });
  return [...ends, ...parts].sort((one, other) => one.order - other.order);
}

/** The items of one graph, with or without its arithmetic on extents and its aliases, which are called helpers. */
export class Tree {
  readonly root: Item;
  readonly nodeKeys: string[];
  readonly blockKeys: string[];
  /** By position in the graph. A hidden node has no item. */
  readonly nodeItems: (Item | undefined)[];
  private readonly items = new Map<string, Item>();
  private readonly blocksOfHidden = new Map<string, string | undefined>();

  constructor(
    readonly graph: BlockGraph,
    readonly showsHelpers: boolean,
  ) {
    this.nodeKeys = uniqueKeys(graph.nodes.map(({ kind, label }) => `${kind === "output" ? kind : "node"} ${label}`));
    this.blockKeys = uniqueKeys(graph.blocks.map(({ kind, name }) => `${kind} ${name}`));
    this.nodeItems = graph.nodes.map((node, index) =>
      showsHelpers || !isHelper(node) ? this.leafOf(node, index) : undefined,
    );
    for (const [index, { block }] of graph.nodes.entries()) {
      if (!this.nodeItems[index]) {
        this.blocksOfHidden.set(this.nodeKeys[index]!, this.blockKeys[block ?? -1]);
      }
    }
    for (const fault of graph.faults) {
      this.nodeItems[fault.node ?? -1]?.faults.push(fault);
    }
    this.root = this.nest();
    this.register(this.root);
  }

  /** Nothing for a key of another graph, or of something hidden. */
  find(key: string | undefined): Item | undefined {
    return key === undefined ? undefined : this.items.get(key);
  }

  /** As `find`, but for a hidden statement its block. */
  nearest(key: string): Item | undefined {
    return this.find(key) ?? this.find(this.blocksOfHidden.get(key));
  }

  /** The statement on a line. For a weight that is the first reader, and for a hidden statement its block. */
  atLine(line: number): Item | undefined {
    const { nodes } = this.graph;
    const own = nodes.findIndex((node) => node.kind !== "output" && node.line <= line && line <= node.endLine);
    const index = own >= 0 ? own : nodes.findIndex(({ weights }) => weights.some(({ lines }) => lines.includes(line)));
    return index < 0 ? undefined : this.nearest(this.nodeKeys[index]!);
  }

  private moduleAround(position: number | null): string {
    const block = this.graph.blocks[position ?? -1];
    return !block ? "" : block.kind === "module" ? block.name : this.moduleAround(block.parent);
  }

  private leafOf(node: GraphNode, order: number): Item {
    const around = this.moduleAround(node.block);
    return {
      key: this.nodeKeys[order]!,
      node,
      label: node.module ? moduleLabel(around, node.module) : node.label,
      module: node.module ?? around,
      children: [],
      order,
      line: node.line,
      endLine: node.endLine,
      statements: node.kind === "output" ? 0 : 1,
      cost: { macs: node.macs ?? NaN, parameters: node.parameters ?? NaN },
      faults: [],
      error: node.error,
    };
  }

  /** A block comes after its parent in the graph's list, so going backwards finishes each before it is needed. */
  private nest(): Item {
    const { blocks, name } = this.graph;
    const outermost: Item[] = [];
    const members = blocks.map((): Item[] => []);
    const add = (item: Item, block: number | null) => (members[block ?? -1] ?? outermost).push(item);
    const inOrder = (items: Item[]) => items.sort((one, other) => one.order - other.order);
    this.nodeItems.forEach((item) => item && add(item, item.node!.block));
    for (const [index, block] of [...blocks.entries()].reverse()) {
      const group = groupOf(this.blockKeys[index]!, block.label, this.moduleAround(index), inOrder(members[index]!));
      if (group.children.length > 0) {
        add(Object.assign(group, { block }), block.parent);
      }
    }
    return groupOf("model", name, "", inOrder(outermost));
  }

  private register(item: Item): void {
    this.items.set(item.key, item);
    item.children.forEach((child) => this.register(child));
  }
}
