// A layout as SVG. All text from the model goes into text nodes.
import { PADDING, ROW_HEIGHT, type Layout, type Point } from "./layout";

function element(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, String(value)));
  made.append(...children);
  return made;
}

/** Rounds each corner off between the middles of its two sides. */
function curveThrough(points: Point[]): string {
  const steps = points.map(({ x, y }, index) => {
    const next = points[index + 1];
    if (index === 0 || !next) {
      return `${index === 0 ? "M" : "L"}${x} ${y}`;
    }
    return `Q${x} ${y} ${(x + next.x) / 2} ${(y + next.y) / 2}`;
  });
  return steps.join("");
}

export function drawEdge({ edge, text, points, x, y, width, height }: Layout["edges"][number]): SVGElement {
  return element(
    "g",
    { class: "edge" },
    element("title", {}, `${edge.tensor}: ${edge.shape}`),
    element("path", { d: curveThrough(points), "marker-end": "url(#arrow)" }),
    element("rect", { x: x - width / 2, y: y - height / 2, width, height }),
    element("text", { x, y }, text),
  );
}

export function drawNode({ node, rows, x, y, width, height }: Layout["nodes"][number]): SVGElement {
  const title = `${node.label} = ${node.operation}`;
  const details = [title, ...node.weights.map(({ name, shape }) => `${name}: ${shape}`), node.message ?? ""];
  const top = -height / 2;
  return element(
    "g",
    {
      class: `node kind-${node.kind} ${node.severity ?? ""}`,
      transform: `translate(${x} ${y})`,
      role: "button",
      tabindex: 0,
      "aria-label": title,
      "data-line": node.line,
    },
    element("title", {}, details.join("\n").trim()),
    element("rect", { x: -width / 2, y: top, width, height, rx: node.kind === "operation" ? 4 : 16 }),
    ...rows.map((row, index) =>
      element("text", { class: row.role, y: top + PADDING + (index + 0.5) * ROW_HEIGHT }, row.text),
    ),
  );
}
