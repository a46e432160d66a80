// Places the nodes and edges, from top to bottom.
import { graphlib, layout } from "@dagrejs/dagre";
import type { Graph, GraphEdge, GraphNode } from "../src/protocol";

export interface Point {
  x: number;
  y: number;
}

/** `x` and `y` are its centre. */
export interface Box extends Point {
  width: number;
  height: number;
}

export interface Row {
  role: "name" | "operation" | "weight";
  text: string;
}

export interface Layout {
  bounds: Box;
  nodes: (Box & { node: GraphNode; rows: Row[] })[];
  edges: (Box & { edge: GraphEdge; text: string; points: Point[] })[];
}

export const ROW_HEIGHT = 16;
export const PADDING = 6;
const MOST_CHARACTERS = 36;
const MOST_WEIGHTS = 4;
const FONT_SIZE = 12;

const ruler = document.createElement("canvas").getContext("2d")!;

function widthOf(text: string): number {
  return Math.ceil(ruler.measureText(text).width);
}

/** Exporters' names differ at both ends, so the middle goes. */
function shortened(text: string, most = MOST_CHARACTERS): string {
  const characters = [...text];
  const head = Math.floor(most / 3);
  return characters.length <= most
    ? text
    : [...characters.slice(0, head), "…", ...characters.slice(head + 1 - most)].join("");
}

function rowsOf({ label, operation, weights, severity }: GraphNode): Row[] {
  const listed = weights
    .slice(0, MOST_WEIGHTS)
    .map(({ name, shape }) => `${shortened(name, 20)} ${shortened(shape, 24)}`);
  const more = weights.length > MOST_WEIGHTS ? [`and ${weights.length - MOST_WEIGHTS} more`] : [];
  const mark = severity ? { error: "✕ ", warning: "△ " }[severity] : "";
  return [
    { role: "operation", text: mark + shortened(operation) },
    { role: "name", text: shortened(label) },
    ...[...listed, ...more].map((text) => ({ role: "weight" as const, text })),
  ];
}

export function layOut(graph: Graph): Layout {
  ruler.font = `${FONT_SIZE}px ${getComputedStyle(document.getElementById("scene")!).fontFamily}`;
  // dagre writes the positions into the objects that it is given.
  const nodes = graph.nodes.map((node) => {
    const rows = rowsOf(node);
    const width = Math.max(...rows.map((row) => widthOf(row.text))) + 4 * PADDING;
    return { node, rows, x: 0, y: 0, width, height: rows.length * ROW_HEIGHT + 2 * PADDING };
  });
  const edges = graph.edges.map((edge) => {
    const text = shortened(edge.shape, 48);
    return { edge, text, points: [], x: 0, y: 0, width: widthOf(text), height: ROW_HEIGHT, labelpos: "c" };
  });
  const whole = { nodesep: 24, edgesep: 16, ranksep: 26, width: 0, height: 0 };
  const placed = new graphlib.Graph({ multigraph: true }).setGraph(whole);
  nodes.forEach((box) => placed.setNode(box.node.id, box));
  edges.forEach((box, index) => placed.setEdge(box.edge.source, box.edge.target, box, String(index)));
  if (nodes.length > 0) {
    layout(placed);
  }
  const { width, height } = whole;
  return { nodes, edges, bounds: { x: width / 2, y: height / 2, width, height } };
}
