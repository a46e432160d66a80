// The strip below the picture, which has in full what a card shortens: names, costs, faults and neighbours.
import type { Fault } from "../src/protocol";
import type { Neighbour, Picture, Side } from "./picture";
import { lineage, type Item, type Measure } from "./tree";
import { counted, errorFigure, FAULT_SIGNS, measured, percentage, statementText } from "./wording";

const MOST_LISTED = 12;
const MEASURES: [Measure, string][] = [
  ["parameters", "parameter"],
  ["macs", "multiply-add"],
];

/** What the links in the strip do. */
export interface DetailActions {
  goTo(key: string): void;
  openText(line: number, inQuant?: boolean): void;
}

type Part = Node | string;

function element(tag: string, className: string, ...children: Part[]): HTMLElement {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function link(text: string, action: () => void, className = ""): HTMLElement {
  return Object.assign(element("button", `link ${className}`, text), { onclick: action });
}

function row(heading: string, parts: Part[]): HTMLElement[] {
  const more = parts.length > MOST_LISTED ? [`and ${parts.length - MOST_LISTED} more`] : [];
  const entries = [...parts.slice(0, MOST_LISTED), ...more].map((part) => element("span", "", part));
  return parts.length === 0 ? [] : [element("dt", "", heading), element("dd", "", ...entries)];
}

export function faultDetails({ severity, message, line, inQuant }: Fault, actions: DetailActions): HTMLElement {
  const place = link(`${inQuant ? "graph.quant, line" : "line"} ${line + 1}`, () => actions.openText(line, inQuant));
  return element("p", `fault ${severity}`, element("b", "", `${FAULT_SIGNS[severity]} `), message, " ", place);
}

function costsOf(item: Item, whole: Item): string[] {
  return MEASURES.filter(([measure]) => item.cost[measure] !== 0).map(([measure, noun]) => {
    const share = item.cost[measure] / whole.cost[measure];
    return `${measured(item.cost[measure], noun)}${Number.isNaN(share) ? "" : ` (${percentage(share)})`}`;
  });
}

export function itemDetails(item: Item, picture: Picture, actions: DetailActions): HTMLElement[] {
  const { node, block, faults } = item;
  const around = lineage(item).slice(1, -1).reverse();
  const crumbs = around.flatMap((outer) => [link(outer.label, () => actions.goTo(outer.key)), " › "]);
  const name = node ? statementText(node) : item.label;
  const lines = item.line === item.endLine ? `line ${item.line + 1}` : `lines ${item.line + 1}–${item.endLine + 1}`;
  const neighbour = (side: Side, { key, label, edges, state }: Neighbour) => {
    const tensor = edges.length === 1 && side === "sources" ? `${edges[0]!.tensor} ${edges[0]!.shape}` : label;
    return link(tensor, () => actions.goTo(key), state);
  };
  const neighbours = (side: Side) => picture.neighboursOf(item, side).map((each) => neighbour(side, each));
  const sizes = [...(node ? [] : [counted(item.statements, "operation")]), ...costsOf(item, picture.tree.root)];
  const moreFaults = faults.length > 3 ? [element("p", "", `and ${counted(faults.length - 3, "more fault")}`)] : [];
  return [
    element(
      "p",
      "heading",
      ...crumbs,
      element("b", "", name),
      " ",
      link(lines, () => actions.openText(item.line), "lines"),
    ),
    ...faults.slice(0, 3).map((fault) => faultDetails(fault, actions)),
    ...moreFaults,
    element(
      "dl",
      "",
      ...row("Module", item.module && item.module !== name ? [item.module] : []),
      ...row("Like", block?.like ? [block.like] : []),
      ...row("Size", sizes),
      ...row("Error", item.error === undefined ? [] : [errorFigure(item.error)]),
      ...row("Weights", node?.weights.map(({ name, label, shape }) => `${label || name} ${shape}`) ?? []),
      ...row("Reads", neighbours("sources")),
      ...row("Read by", neighbours("readers")),
    ),
  ];
}
