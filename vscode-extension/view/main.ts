// The graph view's script. It knows only the messages in protocol.ts, and nothing of the server or the editor.
import { matches, type FromView, type Graph, type ToView } from "../src/protocol";
import { Camera, ZOOM_STEP } from "./camera";
import { drawEdge, drawNode } from "./draw";
import { layOut, type Layout } from "./layout";

const SMALLEST_READABLE_SCALE = 0.85;

const host = acquireVsCodeApi();
const send = (message: FromView) => host.postMessage(message);
const part = (id: string) => document.getElementById(id)!;
const search = part("search") as HTMLInputElement;
const camera = new Camera(part("canvas"), part("scene"));

let layout: Layout | undefined;
let nodeElements: SVGElement[] = [];
let edgeElements: SVGElement[] = [];
let shownGraph = "";
let selectedLabel: string | undefined;

function summaryOf({ name, total, nodes }: Graph): string {
  if (total === 0) {
    return "This document has no graph with statements.";
  }
  return nodes.length < total
    ? `${name}: the ${nodes.length} nodes around the cursor, of ${total.toLocaleString("en")}`
    : `${name}: ${total} ${total === 1 ? "node" : "nodes"}`;
}

/** Ids shift with each inserted statement, so nodes are recognised by their names. */
function keepPlace(before: Layout | undefined, after: Layout): void {
  const moved = new Map(after.nodes.map((box) => [box.node.label, box]));
  const kept = before?.nodes.filter((box) => moved.has(box.node.label)) ?? [];
  const [nearest] = kept.sort((one, other) => camera.distanceTo(one) - camera.distanceTo(other));
  if (nearest) {
    camera.track(nearest, moved.get(nearest.node.label)!);
  } else {
    camera.fit(after.bounds, SMALLEST_READABLE_SCALE);
    selectedLabel = undefined;
    if (after.nodes[0]) {
      camera.reveal(after.nodes[0]);
    }
  }
}

function show(graph: Graph): void {
  part("summary").textContent = summaryOf(graph);
  part("scene").classList.remove("stale");
  const text = JSON.stringify(graph);
  if (text === shownGraph) {
    return;
  }
  const before = layout;
  [shownGraph, layout] = [text, layOut(graph)];
  nodeElements = layout.nodes.map(drawNode);
  edgeElements = layout.edges.map(drawEdge);
  part("scene").replaceChildren(...edgeElements, ...nodeElements);
  keepPlace(before, layout);
  markMatches();
}

function select(id: string | undefined): void {
  layout?.nodes.forEach(({ node }, index) => nodeElements[index]?.classList.toggle("selected", node.id === id));
  layout?.edges.forEach(({ edge }, index) =>
    edgeElements[index]?.classList.toggle("selected", edge.source === id || edge.target === id),
  );
  const box = layout?.nodes.find(({ node }) => node.id === id);
  // A user who has panned away from the selection is not pulled back by a mere refresh.
  if (box && box.node.label !== selectedLabel) {
    camera.reveal(box);
  }
  selectedLabel = box?.node.label;
}

function markMatches(): void {
  layout?.nodes.forEach(({ node }, index) =>
    nodeElements[index]?.classList.toggle("match", matches(node, search.value)),
  );
}

function revealStatement({ target }: Event): void {
  const line = (target as Element).closest(".node")?.getAttribute("data-line");
  if (line) {
    send({ type: "reveal", line: Number(line) });
  }
}

window.addEventListener("message", ({ data: message }: MessageEvent<ToView>) => {
  switch (message.type) {
    case "graph":
      show(message.graph);
      return select(message.selected);
    case "select":
      return select(message.selected);
    case "found":
      part("found").textContent =
        message.count > 0 ? `${message.position + 1} of ${message.count}` : search.value && "No results";
      return;
    case "unavailable":
      part("summary").textContent = `Out of date: ${message.reason}`;
      return part("scene").classList.add("stale");
  }
});

search.addEventListener("input", () => {
  markMatches();
  send({ type: "search", query: search.value, step: 0 });
});
search.addEventListener(
  "keydown",
  ({ key, shiftKey }) => key === "Enter" && send({ type: "search", query: search.value, step: shiftKey ? -1 : 1 }),
);
window.addEventListener(
  "keydown",
  ({ key, ctrlKey, metaKey }) => key === "f" && (ctrlKey || metaKey) && search.select(),
);
part("scene").addEventListener("click", revealStatement);
part("scene").addEventListener("keydown", (event) => event.key === "Enter" && revealStatement(event));
part("scene").addEventListener("focusin", ({ target }) => {
  const box = layout?.nodes[nodeElements.indexOf(target as SVGElement)];
  if (box && (target as Element).matches(":focus-visible")) {
    camera.reveal(box);
  }
});
part("zoom-in").addEventListener("click", () => camera.zoom(ZOOM_STEP));
part("zoom-out").addEventListener("click", () => camera.zoom(1 / ZOOM_STEP));
part("fit").addEventListener("click", () => layout && camera.fit(layout.bounds));
send({ type: "ready" });
