// A layout as SVG. All text from the model goes into text nodes.
import {
  BLOCK_HEAD_HEIGHT,
  CHEVRON_WIDTH,
  HEAD_HEIGHT,
  isTerminal,
  PADDING,
  ROW_HEIGHT,
  STUB_GAP,
  STUB_HEIGHT,
  widthOf,
  type Card,
  type Row,
} from "./cards";
import type { Box, Layout, Point } from "./layout";
import type { Link, Neighbour, Side } from "./picture";
import type { Item } from "./tree";
import { statementText } from "./wording";

const RADIUS = 6;

/** The elements of a layout, and what each stands for. */
export interface Drawing {
  layers: SVGElement[];
  items: Map<Item, SVGElement>;
  links: Map<Link, SVGElement>;
  stubs: Map<SVGElement, Neighbour>;
}

function element(tag: string, attributes: Record<string, string | number>, ...children: (Node | string)[]): SVGElement {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => made.setAttribute(name, String(value)));
  made.append(...children);
  return made;
}

/** Leaves and reaches each corner straight down, so that lines meet cards and frames at a right angle. */
function curveThrough(points: Point[]): string {
  const steps = points.map(({ x, y }, index) => {
    const last = points[index - 1];
    if (!last) {
      return `M${x} ${y}`;
    }
    const middle = (last.y + y) / 2;
    return last.x === x && last.y === y ? "" : `C${last.x} ${middle} ${x} ${middle} ${x} ${y}`;
  });
  return steps.join("");
}

const tensorLines = ({ edges }: Link | Neighbour) => edges.map(({ tensor, shape }) => `${tensor}: ${shape}`).join("\n");

function drawLink(link: Link, points: Point[]): SVGElement {
  const end = points.at(-1)!;
  // The last few pixels are straight, under the arrow's head.
  const d = `${curveThrough(points.map(({ x, y }) => ({ x, y: Math.abs(y - end.y) < 6 ? end.y - 6 : y })))}V${end.y - 1}`;
  return element(
    "g",
    { class: link.edges.length > 1 ? "edge bundle" : "edge" },
    element("title", {}, tensorLines(link)),
    element("path", { class: "reach", d }),
    element("path", { class: "line", d, "marker-end": "url(#arrow)" }),
  );
}

function drawLabel({ x, y, width, height, text }: Box & { text: string }): SVGElement[] {
  return [
    element("rect", { x, y, width, height, rx: 4 }),
    element("text", { x: x + width / 2, y: y + height / 2 }, text),
  ];
}

function drawRow({ role, text, note }: Row, y: number, width: number): SVGElement {
  const notes = note ? [" ", element("tspan", { class: "note", x: width - PADDING }, note)] : [];
  return element("text", { class: `row ${role}`, x: PADDING, y }, text, ...notes);
}

function drawHead(item: Item, { title, repeats }: Card, width: number, isOpen: boolean): SVGElement[] {
  const height = item.node ? HEAD_HEIGHT : BLOCK_HEAD_HEIGHT;
  const y = height / 2 + 1;
  if (item.node) {
    const role = isTerminal(item) ? "name" : "operation";
    const band = `M0 ${height}V${RADIUS}q0-${RADIUS} ${RADIUS}-${RADIUS}H${width - RADIUS}q${RADIUS} 0 ${RADIUS} ${RADIUS}V${height}z`;
    return isTerminal(item)
      ? [element("text", { class: `title centred ${role}`, x: width / 2, y }, title)]
      : [
          element("path", { class: "band", d: band }),
          element("text", { class: `title ${role}`, x: PADDING, y }, title),
        ];
  }
  const x = PADDING + CHEVRON_WIDTH;
  const pill = {
    x: x + widthOf(title, "title") + 8,
    y: y - 9,
    width: widthOf(repeats, "title") + 12,
    height: 18,
    rx: 9,
  };
  return [
    ...(isOpen ? [element("rect", { class: "handle", width, height, rx: RADIUS })] : []),
    element("path", {
      class: "chevron",
      d: isOpen ? `M${PADDING} ${y - 2}l4 4 4-4` : `M${PADDING + 2} ${y - 4}l4 4-4 4`,
    }),
    element("text", { class: "title", x, y }, title),
    ...(repeats
      ? [element("g", { class: "repeats" }, element("rect", pill), element("text", { x: pill.x + 6, y }, repeats))]
      : []),
  ];
}

/** A small sign on the upper or lower edge of an item, which ends at `right`. */
export function drawBadge(kind: string, text: string, right: number, y: number): { drawn: SVGElement; width: number } {
  const width = widthOf(text, "small") + 12;
  const drawn = element(
    "g",
    { class: `badge ${kind}` },
    element("rect", { x: right - width, y: y - 8, width, height: 16, rx: 8 }),
    element("text", { x: right - width / 2, y }, text),
  );
  return { drawn, width };
}

function drawItem(item: Item, { x, y, width, height, card }: Box & { card: Card }, isOpen: boolean): SVGElement {
  const { node, block } = item;
  const rx = isTerminal(item) && !isOpen ? height / 2 : RADIUS;
  const name = node && !isTerminal(item) ? statementText(node) : (block?.name ?? item.label);
  const classes = [
    "item",
    node ? (node.kind === "output" ? "result" : "node") : isOpen ? "block open" : "block closed",
    `kind-${node?.kind ?? block?.kind ?? "part"}`,
    `family-${node?.family ?? "none"}`,
  ];
  const sheets = card.repeats && !isOpen ? [6, 3] : [];
  const top = (node ? HEAD_HEIGHT + 3 : BLOCK_HEAD_HEIGHT - 2) + ROW_HEIGHT / 2;
  return element(
    "g",
    {
      class: classes.join(" "),
      transform: `translate(${x} ${y})`,
      role: "button",
      tabindex: -1,
      "aria-label": name,
      ...(node ? {} : { "aria-expanded": String(isOpen) }),
    },
    element("title", {}, name),
    element("rect", { class: "ring", x: -4, y: -4, width: width + 8, height: height + 8, rx: rx + 4 }),
    ...sheets.map((offset) => element("rect", { class: "sheet", x: offset, y: offset, width, height, rx })),
    element("rect", { class: "body", width, height, rx }),
    ...drawHead(item, card, width, isOpen),
    ...card.rows.map((row, index) => drawRow(row, top + index * ROW_HEIGHT, width)),
    element("rect", { class: "border", width, height, rx }),
  );
}

/** What comes in is listed to the left of a card, and what goes out to its right. */
function drawStubs({ x, y, width, height, card }: Box & { card: Card }, side: Side): [SVGElement, Neighbour][] {
  const [stubs, middle] = [card.stubs[side], y + height / 2];
  return stubs.map((stub, index) => {
    const level = middle + (index - (stubs.length - 1) / 2) * (STUB_HEIGHT + 2);
    const left = side === "sources" ? x - STUB_GAP - stub.width : x + width + STUB_GAP;
    const atCard = middle + (level - middle) * 0.4;
    const [x1, y1, x2, y2] =
      side === "sources" ? [x - STUB_GAP, level, x - 1, atCard] : [x + width, atCard, left - 1, level];
    const drawn = element(
      "g",
      { class: `stub ${side}` },
      element("title", {}, stub.neighbours.slice(0, 20).map(tensorLines).join("\n")),
      element("path", {
        d: `M${x1} ${y1}C${x1 + 6} ${y1} ${x2 - 12} ${y2} ${x2 - 6} ${y2}H${x2}`,
        "marker-end": "url(#arrow)",
      }),
      element("rect", {
        x: left,
        y: level - STUB_HEIGHT / 2,
        width: stub.width,
        height: STUB_HEIGHT,
        rx: STUB_HEIGHT / 2,
      }),
      element("text", { x: left + stub.width / 2, y: level }, stub.text),
    );
    return [drawn, stub.neighbours[0]!];
  });
}

export function draw({ picture, boxes, routes }: Layout): Drawing {
  const items = new Map([...boxes].map(([item, box]) => [item, drawItem(item, box, picture.isOpen(item))]));
  const stubs = new Map(
    [...boxes.values()].flatMap((box) => [...drawStubs(box, "sources"), ...drawStubs(box, "readers")]),
  );
  const links = new Map([...routes].map(([link, { points }]) => [link, drawLink(link, points)]));
  // Links that share a stretch share its label. The last of them draws it, so that no other's line crosses it.
  const labels = new Map([...routes].map(([link, { label }]) => [label, link]));
  labels.forEach((link, label) => label && links.get(link)!.append(...drawLabel(label)));
  const layer = (isOpen: boolean) =>
    [...items].flatMap(([item, drawn]) => (picture.isOpen(item) === isOpen ? drawn : []));
  // Lines pass below the titles of open blocks.
  const layers = [[...links.values()], layer(true), [...stubs.keys()], layer(false)];
  return { layers: layers.map((members) => element("g", {}, ...members)), items, links, stubs };
}

export function showSelection({ items, links }: Drawing, selected: Item | undefined): void {
  items.forEach((drawn, item) => drawn.classList.toggle("selected", item === selected));
  links.forEach((drawn, { from, to }) => {
    // Lines share stretches, so those of the selection are moved to the front.
    if (drawn.classList.toggle("selected", from === selected || to === selected)) {
      drawn.parentNode!.append(drawn);
    }
  });
}
