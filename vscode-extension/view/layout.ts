// Places the items and links from top to bottom, with ELK.
//
// Each open block is laid out by itself, the innermost first. Its links end at gates on its frame, and to the block
// around it, it is one box with fixed ports. So opening a block lays out only that block and those around it.
import ELK, { type ElkExtendedEdge, type ElkNode } from "elkjs/lib/elk.bundled.js";
import { BLOCK_HEAD_HEIGHT, cardOf, linkText, STUB_GAP, STUB_HEIGHT, widthOf, type Card, type Stub } from "./cards";
import type { Link, Picture } from "./picture";
import { lineage, type Item } from "./tree";

export interface Point {
  x: number;
  y: number;
}

/** `x` and `y` are its top left corner. */
export interface Box extends Point {
  width: number;
  height: number;
}

export interface Layout {
  picture: Picture;
  bounds: Box;
  /** An open block comes before what is inside it. */
  boxes: Map<Item, Box & { card: Card }>;
  routes: Map<Link, { points: Point[]; label?: Box & { text: string } }>;
}

const FRAME_PADDING = 16;
const LABEL_HEIGHT = 14;
const MOST_REMEMBERED = 300;
const OPTIONS = {
  "elk.algorithm": "layered",
  "elk.direction": "DOWN",
  "elk.edgeRouting": "POLYLINE",
  "elk.padding": "[top=0,left=0,bottom=0,right=0]",
  "elk.separateConnectedComponents": "false",
  "elk.spacing.nodeNode": "24",
  "elk.spacing.edgeNode": "16",
  "elk.spacing.edgeEdge": "12",
  "elk.layered.spacing.nodeNodeBetweenLayers": "14",
  "elk.layered.spacing.edgeNodeBetweenLayers": "8",
  "elk.layered.thoroughness": "3",
  "elk.layered.nodePlacement.bk.fixedAlignment": "BALANCED",
};

/** The stretch of one or more links inside one open block. An end without an item is a gate on the block's frame. */
interface Stretch {
  from?: Item;
  to?: Item;
  /** Links of the same tensors share a net, and so their gates. */
  net: string;
  label?: string;
}

/** An item as the block around it sees it. An open block also has its `inside`. */
interface Shape {
  card: Card;
  /** The room that it takes with its stubs, and its own place in that. */
  room: { width: number; height: number };
  body: Box;
  /** For an open block, how far from its left side each net crosses the frame. */
  gates: Map<string, number>;
  inside?: { origin: Point; placed: ElkNode; shapes: Shape[]; stretches: Stretch[] };
}

const elk = new ELK({ algorithms: ["layered"] });
/** Blocks of the same structure have the same key, and so share one layout. */
const remembered = new Map<string, Promise<ElkNode>>();

function arranged(graph: ElkNode): Promise<ElkNode> {
  const key = JSON.stringify(graph);
  const placed = remembered.get(key) ?? elk.layout(graph);
  remembered.delete(key);
  remembered.set(key, placed);
  if (remembered.size > MOST_REMEMBERED) {
    remembered.delete(remembered.keys().next().value!);
  }
  return placed;
}

/** The stretches of each open block, and for each link its own from the source to the reader. */
function stretchesOf(links: Link[]): { byBlock: Map<Item, Map<string, Stretch>>; byLink: Map<Link, Stretch[]> } {
  const byBlock = new Map<Item, Map<string, Stretch>>();
  const byLink = new Map<Link, Stretch[]>();
  const labelled = new Set<string>();
  for (const link of links) {
    const net = `${link.from.order} ${link.edges.map(({ tensor }) => tensor).join()}`;
    const stretch = (block: Item, from?: Item, to?: Item) => {
      const known = byBlock.get(block) ?? new Map<string, Stretch>();
      const key = `${from?.order} ${to?.order} ${net}`;
      byBlock.set(block, known.set(key, known.get(key) ?? { from, to, net }));
      return known.get(key)!;
    };
    const [sources, readers] = [lineage(link.from), lineage(link.to)];
    const up = sources.filter((item) => !readers.includes(item));
    const down = readers.filter((item) => !sources.includes(item)).reverse();
    const across = stretch(down[0]!.parent!, up.at(-1), down[0]);
    if (!labelled.has(net)) {
      labelled.add(net);
      across.label = linkText(link.edges);
    }
    byLink.set(link, [
      ...up.slice(0, -1).map((item) => stretch(item.parent!, item, undefined)),
      across,
      ...down.slice(1).map((item) => stretch(item.parent!, undefined, item)),
    ]);
  }
  return { byBlock, byLink };
}

function closedShape(card: Card): Shape {
  const margin = (stubs: Stub[]) => Math.max(0, ...stubs.map(({ width }) => width + STUB_GAP));
  const { sources, readers } = card.stubs;
  const height = Math.max(card.height, Math.max(sources.length, readers.length) * (STUB_HEIGHT + 2));
  return {
    card,
    room: { width: margin(sources) + card.width + margin(readers), height },
    body: { x: margin(sources), y: (height - card.height) / 2, width: card.width, height: card.height },
    gates: new Map(),
  };
}

/** The graph for ELK holds only sizes and positions in lists, so alike blocks give the same one. */
function elkGraphOf(
  block: Item,
  shapes: Shape[],
  stretches: Stretch[],
): { graph: ElkNode; gates: Map<string, ElkNode> } {
  const fixedPorts = { "elk.portConstraints": "FIXED_POS" };
  const children = shapes.map(({ room }, index): ElkNode => ({
    id: `${index}`,
    ...room,
    ports: [],
    layoutOptions: fixedPorts,
  }));
  const gates = new Map<string, ElkNode>();
  const gateOf = (name: string, layer: string) => {
    const layoutOptions = { "elk.layered.layering.layerConstraint": layer };
    gates.set(name, gates.get(name) ?? { id: `gate ${gates.size}`, width: 0, height: 0, layoutOptions });
    return gates.get(name)!.id;
  };
  const portOf = (item: Item, name: string, side: "NORTH" | "SOUTH") => {
    const index = block.children.indexOf(item);
    const [{ body, room, gates }, ports] = [shapes[index]!, children[index]!.ports!];
    const x = gates.get(name) ?? body.x + body.width / 2;
    const id = `${index} ${side} ${x}`;
    if (!ports.some((port) => port.id === id)) {
      ports.push({
        id,
        x,
        y: side === "NORTH" ? 0 : room.height,
        width: 0,
        height: 0,
        layoutOptions: { "elk.port.side": side },
      });
    }
    return id;
  };
  const edges = stretches.map(({ from, to, net, label }, index): ElkExtendedEdge => {
    const size = label && { width: Math.ceil(widthOf(label, "small") / 8) * 8 + 4, height: LABEL_HEIGHT };
    return {
      id: `edge ${index}`,
      sources: [from ? portOf(from, `out ${net}`, "SOUTH") : gateOf(`in ${net}`, "FIRST_SEPARATE")],
      targets: [to ? portOf(to, `in ${net}`, "NORTH") : gateOf(`out ${net}`, "LAST_SEPARATE")],
      labels: size ? [{ text: "label", ...size, layoutOptions: { "elk.edgeLabels.inline": "true" } }] : [],
    };
  });
  return { graph: { id: "block", layoutOptions: OPTIONS, children: [...children, ...gates.values()], edges }, gates };
}

async function shapeOf(item: Item, picture: Picture, byBlock: Map<Item, Map<string, Stretch>>): Promise<Shape> {
  const card = cardOf(item, picture);
  if (!picture.isOpen(item)) {
    return closedShape(card);
  }
  const shapes = await Promise.all(item.children.map((child) => shapeOf(child, picture, byBlock)));
  const stretches = [...(byBlock.get(item)?.values() ?? [])];
  const { graph, gates } = elkGraphOf(item, shapes, stretches);
  const placed = await arranged(graph);
  const [inner, head] = [{ width: placed.width ?? 0, height: placed.height ?? 0 }, item.parent ? BLOCK_HEAD_HEIGHT : 0];
  const room = {
    width: Math.max(inner.width + 2 * FRAME_PADDING, item.parent ? card.width : 0),
    height: head + inner.height + FRAME_PADDING + 6,
  };
  const origin = { x: (room.width - inner.width) / 2, y: head + 10 };
  const gateXs = [...gates.keys()].map(
    (name, index) => [name, origin.x + placed.children![shapes.length + index]!.x!] as const,
  );
  return {
    card,
    room,
    body: { x: 0, y: 0, ...room },
    gates: new Map(gateXs),
    inside: { origin, placed, shapes, stretches },
  };
}

export async function layOut(picture: Picture): Promise<Layout> {
  const { byBlock, byLink } = stretchesOf(picture.links);
  const whole = await shapeOf(picture.tree.root, picture, byBlock);
  const boxes: Layout["boxes"] = new Map();
  const courses = new Map<Stretch, { points: Point[]; label?: Box & { text: string } }>();

  function place(item: Item, { card, body, inside }: Shape, corner: Point): void {
    if (item.parent) {
      boxes.set(item, { ...body, x: corner.x + body.x, y: corner.y + body.y, card });
    }
    if (!inside) {
      return;
    }
    const moved = ({ x = 0, y = 0 }) => ({ x: corner.x + inside.origin.x + x, y: corner.y + inside.origin.y + y });
    item.children.forEach((child, index) =>
      place(child, inside.shapes[index]!, moved(inside.placed.children![index]!)),
    );
    inside.stretches.forEach((stretch, index) => {
      const { sections, labels } = inside.placed.edges![index]!;
      const { startPoint, bendPoints = [], endPoint } = sections![0]!;
      const spot = labels?.[0];
      const label = spot && { ...moved(spot), width: spot.width!, height: spot.height!, text: stretch.label! };
      courses.set(stretch, { points: [startPoint, ...bendPoints, endPoint].map(moved), label });
    });
  }
  place(picture.tree.root, whole, { x: 0, y: 0 });

  const routes: Layout["routes"] = new Map();
  for (const [link, stretches] of byLink) {
    const own = stretches.map((stretch) => courses.get(stretch)!);
    const points = own.flatMap((course) => course.points);
    // A column of stubs may be higher than its card, and ELK knows only the room of both.
    const [from, to] = [boxes.get(link.from)!, boxes.get(link.to)!];
    const [start, end] = [
      { x: points[0]!.x, y: from.y + from.height },
      { x: points.at(-1)!.x, y: to.y },
    ];
    routes.set(link, { points: [start, ...points, end], label: own.find((course) => course.label)?.label });
  }
  return { picture, bounds: whole.body, boxes, routes };
}
