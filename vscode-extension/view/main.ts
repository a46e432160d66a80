// The graph view's script. It knows only the messages in protocol.ts, and nothing of the server or the editor.
import type { BlockGraph, ChangedLine, Fault, FromView, Insistence, ToView } from "../src/protocol";
import { Camera, ZOOM_STEP, type Viewpoint } from "./camera";
import { colourBy, type Colouring } from "./colouring";
import { faultDetails, itemDetails, type DetailActions } from "./details";
import { showSelection } from "./draw";
import { Walk } from "./keys";
import { showMarks, type Mark } from "./marks";
import type { Link } from "./picture";
import { search } from "./search";
import { lineage, type Item, type Tree } from "./tree";
import { Viewer, type Choices } from "./viewer";
import { counted, faultCounts, figure } from "./wording";

/** What outlasts a reload of the window. The extension reads `uri`. */
interface SavedState {
  uri: string;
  choices: Choices;
  viewpoint: Viewpoint;
  colouring: Colouring;
}

const MILLISECONDS_OF_REST = 40;

const host = acquireVsCodeApi<SavedState>();
const send = (message: FromView) => host.postMessage(message);
const part = (id: string) => document.getElementById(id)!;
const [canvas, scene] = [part("canvas"), part("scene")];
const query = part("search") as HTMLInputElement;
const colouring = part("colouring") as HTMLSelectElement;
const camera = new Camera(canvas, scene, save);
const viewer = new Viewer(canvas, scene, camera, paint);
const walk = new Walk();

let shownUri: string | undefined;
let shownGraph = "";
/** The timer that tells when the mouse has come to rest on a block. */
let resting: number | undefined;
let hits: string[] = [];
let changedLines: ChangedLine[] = [];
/** The positions among the hits and the faults that the user has stepped to, or -1. */
let [hit, fault] = [-1, -1];

const actions: DetailActions = {
  goTo: (key) => void visit(key, { closesLent: false }).then(() => viewer.focusSelection()),
  openText: (line, inQuant) => send({ type: "reveal", line, inQuant, how: "open" }),
};

function save(): void {
  if (shownUri && viewer.shown) {
    const { choices } = viewer;
    host.setState({ uri: shownUri, choices, viewpoint: camera.viewpoint, colouring: colouring.value as Colouring });
  }
}

function summaryOf({ graph: { name, omitted, nodes, sizes }, root }: Tree): string {
  if (nodes.length === 0) {
    return "This document has no graph with statements.";
  }
  const at = Object.entries(sizes).map(([symbol, size]) => `${symbol} = ${size}`);
  return [
    `${name}: ${counted(root.statements, "node")}`,
    omitted > 0 && `${omitted.toLocaleString("en")} more are left out`,
    root.cost.parameters > 0 && `${figure(root.cost.parameters)} parameters`,
    root.cost.macs > 0 && `${figure(root.cost.macs)} multiply-adds${at.length > 0 ? ` at ${at.join(", ")}` : ""}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function faultMarks({ graph, nodeKeys }: Tree): Mark[] {
  return graph.faults.flatMap(({ severity, node, message }) =>
    node === null ? [] : { kind: severity, key: nodeKeys[node]!, text: message },
  );
}

/** A node is marked once, though it and its weights may all have changed. */
function changeMarks({ graph, nodeKeys }: Tree): Mark[] {
  const messages = new Map(changedLines.map(({ line, message }) => [line, message]));
  return graph.nodes.flatMap(({ line, weights }, index) => {
    const own = [line, ...weights.flatMap(({ lines }) => lines)].find((each) => messages.has(each));
    return own === undefined ? [] : { kind: "changed", key: nodeKeys[index]!, text: messages.get(own) };
  });
}

/** Brings all that depends on the picture, the selection, the search or the colouring up to date. */
function paint(): void {
  if (!viewer.shown) {
    return;
  }
  const { layout, drawing } = viewer.shown;
  const { picture } = layout;
  const { selected } = viewer;
  const { faults } = picture.tree.graph;
  showSelection(drawing, selected);
  showMarks(layout, drawing, [
    ...faultMarks(picture.tree),
    ...changeMarks(picture.tree),
    ...hits.map((key): Mark => ({ kind: "match", key })),
  ]);
  colourBy(layout, drawing, colouring.value as Colouring);

  const stepped: Fault | undefined = faults[fault];
  const details = selected ? itemDetails(selected, picture, actions) : stepped ? [faultDetails(stepped, actions)] : [];
  part("details").replaceChildren(...details);
  part("details").hidden = details.length === 0;
  part("faults").hidden = faults.length === 0;
  part("faults").className = faults.some(({ severity }) => severity === "error") ? "error" : "warning";
  part("next-fault").textContent = faultCounts(faults) + (stepped ? ` · ${fault + 1} of ${faults.length}` : "");
  const position = hit < 0 ? counted(hits.length, "hit") : `${hit + 1} of ${hits.length}`;
  part("found").textContent = hits.length > 0 ? position : query.value.trim() && "No results";
  part("helpers").ariaPressed = String(picture.tree.showsHelpers);
  save();
}

function showInText(item: Item | undefined, how: Insistence): void {
  if (item) {
    send({ type: "reveal", line: item.line, how });
  }
}

/** Goes to an item in the picture, and in the text if that is in sight. */
async function visit(key: string, options: { closesLent: boolean }): Promise<void> {
  const shown = viewer.reveal(key, options);
  showInText(viewer.tree?.find(key), "point");
  await shown;
}

/** The position after a step, round and round. From -1, a step back leads to the last. */
function stepped(position: number, count: number, isBack: boolean): number {
  return count === 0 ? -1 : isBack ? (Math.max(position, 0) + count - 1) % count : (position + 1) % count;
}

function stepThroughHits(isBack: boolean): void {
  hit = stepped(hit, hits.length, isBack);
  if (hit < 0) {
    paint();
  } else {
    void visit(hits[hit]!, { closesLent: true });
  }
}

function stepThroughFaults(isBack: boolean): void {
  const faults = viewer.tree?.graph.faults ?? [];
  fault = stepped(fault, faults.length, isBack);
  const found = faults[fault];
  if (found) {
    const key = viewer.tree!.nodeKeys[found.node ?? -1];
    void (key ? viewer.reveal(key, { closesLent: true }) : viewer.select(undefined));
    send({ type: "reveal", line: found.line, inQuant: found.inQuant, how: "point" });
  }
}

/** A run that brings errors colours the picture by them, for as long as they hold. */
function offerErrors({ nodes }: BlockGraph): void {
  const [option, hasErrors] = [part("by-error"), nodes.some(({ error }) => error !== undefined)];
  if (hasErrors && option.hidden) {
    colouring.value = "error";
  } else if (!hasErrors && colouring.value === "error") {
    colouring.value = "family";
  }
  option.hidden = !hasErrors;
}

function takeGraph(uri: string, graph: BlockGraph, cursor?: number): void {
  const [isSameModel, text, saved] = [uri === shownUri, JSON.stringify(graph), host.getState()];
  const faultsBefore = JSON.stringify(viewer.tree?.graph.faults);
  if (!isSameModel) {
    const restored = shownUri === undefined && saved?.uri === uri ? saved : undefined;
    void viewer.load(graph, restored?.choices);
    if (restored) {
      [camera.viewpoint, colouring.value] = [restored.viewpoint, restored.colouring];
    } else {
      viewer.select(viewer.tree!.atLine(cursor ?? -1)?.key);
    }
  } else if (text !== shownGraph) {
    void viewer.update(graph);
    // An edit may have renamed the selected statement, or have made the one that the cursor is on.
    if (!viewer.tree!.find(viewer.choices.selected)) {
      viewer.select(viewer.tree!.atLine(cursor ?? -1)?.key);
    }
  }
  offerErrors(graph);
  const current = isSameModel ? hits[hit] : undefined;
  [shownUri, shownGraph, hits] = [uri, text, search(viewer.tree!, query.value)];
  hit = current ? hits.indexOf(current) : -1;
  fault = isSameModel && faultsBefore === JSON.stringify(graph.faults) ? fault : -1;
  part("summary").textContent = summaryOf(viewer.tree!);
  scene.classList.remove("stale");
}

function followCursor(line: number): void {
  const item = viewer.tree?.atLine(line);
  fault = -1;
  // The cursor on hidden arithmetic only marks its block: half of an export's lines would otherwise move the picture.
  void (item?.node ? viewer.reveal(item.key, { closesLent: true }) : viewer.select(item?.key));
}

/** What an event happened on, of the things that one of the drawing's maps has elements for. */
function itemAt({ target }: Event): Item | undefined {
  const drawn = (target as Element).closest(".item");
  return [...(viewer.shown?.drawing.items ?? [])].find(([, element]) => element === drawn)?.[0];
}

/** The end that is not selected, or else the one that is further from the click. */
function otherEnd({ from, to }: Link, click: MouseEvent): Item {
  if (viewer.selected === from || viewer.selected === to) {
    return viewer.selected === from ? to : from;
  }
  const { boxes } = viewer.shown!.layout;
  const [source, reader, { y }] = [boxes.get(from)!, boxes.get(to)!, camera.pointAt(click)];
  return Math.abs(y - source.y - source.height) > Math.abs(y - reader.y) ? from : to;
}

function onClick(click: MouseEvent): void {
  const [item, target] = [itemAt(click), click.target as Element];
  const stub = viewer.shown?.drawing.stubs.get(target.closest(".stub")!);
  const link = [...(viewer.shown?.drawing.links ?? [])].find(([, drawn]) => drawn.contains(target))?.[0];
  if (stub || link) {
    actions.goTo(stub?.key ?? otherEnd(link!, click).key);
  } else if (item?.node) {
    viewer.select(item.key);
    showInText(item, click.detail > 1 ? "open" : "focus");
  } else if (item && click.detail <= 1) {
    // The second half of a double click would close the block again.
    void viewer.toggle(item);
  }
}

function onKey(event: KeyboardEvent): void {
  const { key, shiftKey, ctrlKey, metaKey, altKey } = event;
  const { shown } = viewer;
  const item = itemAt(event);
  if (!shown || shiftKey || ctrlKey || metaKey || altKey) {
    return;
  } else if (key === "Home") {
    void viewer.showOverview();
  } else if (!item) {
    const start = viewer.selected ?? shown.layout.picture.cards[0];
    void (key === "Enter" && start && actions.goTo(start.key));
  } else if (key === "Enter" || key === " ") {
    void (item.node ? showInText(item, "open") : viewer.toggle(item));
  } else if (key === "Escape" || key === "Backspace") {
    const block = lineage(item).find((each) => each.parent && shown.layout.picture.isOpen(each));
    void (block ? viewer.toggle(block) : canvas.focus());
  } else if (key.startsWith("Arrow")) {
    const next = walk.step(shown.layout, item, key);
    void (next && actions.goTo(next));
  }
}

window.addEventListener("message", ({ data: message }: MessageEvent<ToView>) => {
  switch (message.type) {
    case "graph":
      return takeGraph(message.uri, message.graph, message.cursor);
    case "changes":
      changedLines = message.lines;
      return paint();
    case "cursor":
      return followCursor(message.line);
    case "unavailable":
      part("summary").textContent = `${viewer.tree ? "Out of date" : "No graph"}: ${message.reason}`;
      return scene.classList.add("stale");
  }
});
window.addEventListener(
  "keydown",
  (event) => {
    if (event.key === "f" && (event.ctrlKey || event.metaKey)) {
      query.select();
    } else if (event.key === "F8") {
      // VS Code would also step through its own list of problems.
      event.stopPropagation();
      stepThroughFaults(event.shiftKey);
    }
  },
  { capture: true },
);
window.addEventListener("unhandledrejection", ({ reason }) => {
  part("summary").textContent = `The picture could not be drawn: ${reason}`;
  canvas.ariaBusy = "false";
});
query.addEventListener("input", () => {
  [hits, hit] = [viewer.tree ? search(viewer.tree, query.value) : [], -1];
  stepThroughHits(false);
});
query.addEventListener("keydown", ({ key, shiftKey }) => {
  if (key === "Enter") {
    stepThroughHits(shiftKey);
  } else if (key === "ArrowDown") {
    viewer.focusSelection();
  }
});
scene.addEventListener("click", onClick);
canvas.addEventListener("pointermove", (move) => {
  const item = move.buttons === 0 ? itemAt(move) : undefined;
  clearTimeout(resting);
  if (item && !item.node) {
    resting = setTimeout(() => viewer.prepareToOpen(item), MILLISECONDS_OF_REST);
  }
});
canvas.addEventListener("keydown", onKey);
colouring.addEventListener("change", paint);
part("helpers").addEventListener("click", () => void (viewer.tree && viewer.showHelpers(!viewer.tree.showsHelpers)));
part("next-fault").addEventListener("click", ({ shiftKey }) => stepThroughFaults(shiftKey));
part("zoom-in").addEventListener("click", () => camera.zoom(ZOOM_STEP));
part("zoom-out").addEventListener("click", () => camera.zoom(1 / ZOOM_STEP));
part("fit").addEventListener("click", () => viewer.shown && camera.fit(viewer.shown.layout.bounds));
part("overview").addEventListener("click", () => void (viewer.tree && viewer.showOverview()));
send({ type: "ready" });
