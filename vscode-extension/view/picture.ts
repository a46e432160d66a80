// What is to be drawn, given which blocks are open: the items, the links between them, and the stubs of cut links.
import type { GraphEdge } from "../src/protocol";
import { lineage, type Item, type Tree } from "./tree";

/** An item with more neighbours on one side, such as a mask that all layers read, would bury the picture in lines. */
const MOST_NEIGHBOURS = 8;

/** All edges from one statement or closed block to another. */
export interface Link {
  from: Item;
  to: Item;
  /** One for each tensor. */
  edges: GraphEdge[];
}

/** The far end of some edges, as seen from an item. */
export interface Neighbour {
  key: string;
  label: string;
  edges: GraphEdge[];
  /** `drawn` has a line. `cut` has a stub in place of one. `hidden` is arithmetic on extents, and not in the picture. */
  state: "drawn" | "cut" | "hidden";
}

export type Side = "sources" | "readers";

function addTensor(edges: GraphEdge[], edge: GraphEdge): void {
  if (!edges.some((other) => other.source === edge.source && other.tensor === edge.tensor)) {
    edges.push(edge);
  }
}

/** The two items in one block that a link joins: its ends, or the blocks around them. */
function siblingsOf({ from, to }: Link): [Item, Item] {
  const [sources, readers] = [lineage(from), lineage(to)];
  return [sources.findLast((item) => !readers.includes(item))!, readers.findLast((item) => !sources.includes(item))!];
}

/** The links that lead back up and close a circle, as one does into a module that is called twice. */
function returningLinks(links: Link[]): Link[] {
  const readers = new Map<Item, Item[]>();
  const pairs = links.map(siblingsOf);
  pairs.forEach(([from, to]) => readers.set(from, [...(readers.get(from) ?? []), to]));
  const leadsTo = (start: Item, end: Item) => {
    const reached = new Set([start]);
    reached.forEach((item) => readers.get(item)?.forEach((next) => reached.add(next)));
    return reached.has(end);
  };
  return links.filter((_, index) => {
    const [from, to] = pairs[index]!;
    return to.order < from.order && leadsTo(to, from);
  });
}

export class Picture {
  /** The statements and closed blocks. */
  readonly cards: Item[] = [];
  /** The links that are drawn as lines. */
  readonly links: Link[];
  private readonly neighbours = new Map<Item, Record<Side, Map<string, Neighbour>>>();

  constructor(
    readonly tree: Tree,
    private readonly open: ReadonlySet<string>,
  ) {
    const cardOfNode: Item[] = [];
    const visit = (item: Item, card?: Item) => {
      if (!card && !this.isOpen(item)) {
        this.cards.push((card = item));
        this.neighbours.set(item, { sources: new Map(), readers: new Map() });
      }
      if (item.node) {
        cardOfNode[item.order] = card!;
      }
      item.children.forEach((child) => visit(child, card));
    };
    visit(tree.root);
    this.connect(cardOfNode);
    const { kept, crowded } = this.linksByCrowding();
    const cut = new Set([...crowded, ...returningLinks(kept)]);
    for (const { from, to } of cut) {
      this.neighbours.get(from)!.readers.get(to.key)!.state = "cut";
      this.neighbours.get(to)!.sources.get(from.key)!.state = "cut";
    }
    this.links = kept.filter((link) => !cut.has(link));
  }

  isOpen(item: Item): boolean {
    return !item.parent || (item.children.length > 0 && this.open.has(item.key));
  }

  /** The item itself if it is in the picture, and otherwise the closed block that holds it. */
  standIn(item: Item): Item {
    return lineage(item).findLast((each) => !this.isOpen(each)) ?? item;
  }

  /** In the order of the text. An open block has none: the links go to what is inside it. */
  neighboursOf(item: Item, side: Side): Neighbour[] {
    return [...(this.neighbours.get(item)?.[side].values() ?? [])];
  }

  /** The cut links, or the hidden ones where the item would otherwise seem to come from nothing or lead nowhere. */
  stubsOf(item: Item, side: Side): Neighbour[] {
    const all = this.neighboursOf(item, side);
    return all.every(({ state }) => state === "hidden") ? all : all.filter(({ state }) => state === "cut");
  }

  private connect(cardOfNode: Item[]): void {
    const { graph, nodeKeys, showsHelpers } = this.tree;
    for (const edge of graph.edges) {
      const source = showsHelpers ? edge.source : edge.origin;
      // The readers of a hidden alias have their own edges, from its origin.
      if (!showsHelpers && graph.nodes[edge.target]!.kind === "alias") {
        continue;
      }
      const note = (own: Item | undefined, side: Side, far: number) => {
        const known = own && this.neighbours.get(own)![side];
        const card = cardOfNode[far];
        // What a closed block reads of hidden statements is mostly its own arithmetic.
        if (known && card !== own && (card || own.node)) {
          const key = card?.key ?? nodeKeys[far]!;
          const label = (card ?? graph.nodes[far]!).label;
          const neighbour = known.get(key) ?? { key, label, edges: [], state: card ? "drawn" : "hidden" };
          addTensor(neighbour.edges, edge);
          known.set(key, neighbour);
        }
      };
      note(cardOfNode[source], "readers", edge.target);
      note(cardOfNode[edge.target], "sources", source);
    }
  }

  /** Each item keeps the line from its last source and the one to its first reader, so nothing comes loose. */
  private linksByCrowding(): { kept: Link[]; crowded: Link[] } {
    const [kept, crowded]: [Link[], Link[]] = [[], []];
    const shown = (item: Item, side: Side) =>
      this.neighboursOf(item, side)
        .flatMap(({ key, state }) => (state === "hidden" ? [] : this.tree.find(key)!))
        .sort((one, other) => one.order - other.order);
    const sourcesOf = new Map(this.cards.map((card) => [card, shown(card, "sources")]));
    for (const from of this.cards) {
      const readers = shown(from, "readers");
      for (const to of readers) {
        const sources = sourcesOf.get(to)!;
        const { edges } = this.neighbours.get(from)!.readers.get(to.key)!;
        const isCrowded = Math.max(readers.length, sources.length) > MOST_NEIGHBOURS;
        (isCrowded && to !== readers[0] && from !== sources.at(-1) ? crowded : kept).push({ from, to, edges });
      }
    }
    return { kept, crowded };
  }
}
