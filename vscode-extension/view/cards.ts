// The words on each item and link, and the room that they take.
import type { GraphEdge, Weight } from "../src/protocol";
import type { Neighbour, Picture, Side } from "./picture";
import type { Item } from "./tree";
import { clipped, counted, measured, shortened, within, withinScope } from "./wording";

export const HEAD_HEIGHT = 24;
export const BLOCK_HEAD_HEIGHT = 30;
export const ROW_HEIGHT = 16;
export const PADDING = 10;
/** The room before a block's title, for the sign that opens and closes it. */
export const CHEVRON_WIDTH = 16;
export const STUB_HEIGHT = 18;
export const STUB_GAP = 18;
const MOST_CHARACTERS = 36;
const MOST_WEIGHTS = 4;
const MOST_STUBS = 5;
/** These have to agree with style.css. */
const FONTS = { title: "600 13px", small: "11px" };

/** A line of small text, with a note at its right end. */
export interface Row {
  role: "name" | "weight" | "figures";
  text: string;
  note?: string;
}

export interface Stub {
  text: string;
  width: number;
  /** A click goes to the first. */
  neighbours: Neighbour[];
}

/** How an item looks. An open block uses only the head. */
export interface Card {
  title: string;
  /** How often a run repeats, as in `×40`. */
  repeats: string;
  rows: Row[];
  width: number;
  height: number;
  stubs: Record<Side, Stub[]>;
}

const ruler = document.createElement("canvas").getContext("2d")!;
const fontFamily = getComputedStyle(document.body).fontFamily;
const widths = new Map<string, number>();

export function widthOf(text: string, font: keyof typeof FONTS): number {
  const key = `${font} ${text}`;
  if (!widths.has(key)) {
    ruler.font = `${FONTS[font]} ${fontFamily}`;
    widths.set(key, Math.ceil(ruler.measureText(text).width));
  }
  return widths.get(key)!;
}

export function isTerminal({ node, block }: Item): boolean {
  return ["input", "output", "inputs", "outputs"].includes(node?.kind ?? block?.kind ?? "");
}

/** The shape of the tensors on a link, or failing one shape their number. */
export function linkText(edges: GraphEdge[]): string {
  const { shape } = edges[0]!;
  if (edges.some((edge) => edge.shape !== shape)) {
    return counted(edges.length, "tensor");
  }
  return (edges.length > 1 ? `${edges.length} × ` : "") + clipped(shape, 48);
}

/** The frames around a statement already give its module, so `layers.3.up.weight` is only `weight`. */
function weightRow({ name, label, shape }: Weight, module: string, reader: string): Row {
  const own = withinScope(reader, within(module, label ?? name));
  return { role: "weight", text: shortened(own, 28), note: clipped(shape, 24) };
}

function rowsOf(item: Item): Row[] {
  const { node, cost } = item;
  if (isTerminal(item)) {
    return [];
  } else if (!node) {
    const figures = [
      cost.parameters === 0 ? "" : measured(cost.parameters, "param"),
      cost.macs === 0 ? "" : measured(cost.macs, "MAC"),
    ];
    return [{ role: "figures", text: [counted(item.statements, "op"), ...figures].filter(Boolean).join(" · ") }];
  }
  const rest = node.weights.length - MOST_WEIGHTS;
  return [
    { role: "name", text: shortened(item.label, MOST_CHARACTERS) },
    ...node.weights.slice(0, MOST_WEIGHTS).map((weight) => weightRow(weight, item.module, node.label)),
    ...(rest > 0 ? [{ role: "figures" as const, text: `and ${rest} more` }] : []),
  ];
}

/** A stub names the tensors that come in, or the item that they go to. */
function stubsOf(neighbours: Neighbour[], side: Side): Stub[] {
  const stub = (text: string, ends: Neighbour[]) => ({ text, neighbours: ends, width: widthOf(text, "small") + 14 });
  const nameOf = ({ label, edges }: Neighbour) =>
    side === "sources" ? edges.map(({ tensor }) => shortened(tensor, 24)).join(", ") : shortened(label, 28);
  if (neighbours.length > MOST_STUBS) {
    return [stub(`${clipped(nameOf(neighbours[0]!), 28)} and ${neighbours.length - 1} more`, neighbours)];
  }
  return neighbours.map((neighbour) => stub(clipped(nameOf(neighbour), 32), [neighbour]));
}

export function cardOf(item: Item, picture: Picture): Card {
  const isOperation = item.node && !isTerminal(item);
  const title = isOperation ? shortened(item.node!.operation, 28) : shortened(item.label, 44);
  const repeats = item.block && item.block.repeats > 1 ? `×${item.block.repeats}` : "";
  const rows = picture.isOpen(item) ? [] : rowsOf(item);
  const head =
    widthOf(title, "title") + (item.node ? 0 : CHEVRON_WIDTH) + (repeats ? widthOf(repeats, "title") + 20 : 0);
  const rowWidths = rows.map(({ text, note }) => widthOf(text, "small") + (note ? widthOf(note, "small") + 12 : 0));
  const stubs = (side: Side) => stubsOf(picture.stubsOf(item, side), side);
  return {
    title,
    repeats,
    rows,
    // Rounding gives alike blocks the same sizes more often, and so the same layout.
    width: Math.ceil((Math.max(head, ...rowWidths, 48) + 2 * PADDING) / 8) * 8,
    height: (item.node ? HEAD_HEIGHT : BLOCK_HEAD_HEIGHT) + (rows.length > 0 ? rows.length * ROW_HEIGHT + 6 : 2),
    stubs: { sources: stubs("sources"), readers: stubs("readers") },
  };
}
