// The state of the view: which blocks are open, what is selected, and the picture that shows it.
import type { BlockGraph } from "../src/protocol";
import { isTerminal } from "./cards";
import type { Camera } from "./camera";
import { draw, type Drawing } from "./draw";
import { layOut, type Box, type Layout, type Point } from "./layout";
import { Picture } from "./picture";
import { lineage, Tree, type Item } from "./tree";

/** A model of no more statements is shown with all its blocks open. */
const STATEMENTS_OF_A_SMALL_MODEL = 16;
/** The first picture, or a block that opens, is shrunk no further than this to fit the pane. */
const SMALLEST_OPENING_SCALE = 0.6;
const HEIGHT_SHOWN_OF_A_BLOCK = 800;

/** What the user has chosen to see of one graph. */
export interface Choices {
  open: string[];
  showsHelpers: boolean;
  selected?: string;
}

const topOf = ({ x, y, width }: Box): Point => ({ x: x + width / 2, y });

/** The keys of the blocks that have to be open for an item to be in sight. */
const blocksAround = (item?: Item) => (item ? lineage(item).slice(1, -1) : []).map(({ key }) => key);

export class Viewer {
  tree?: Tree;
  /** The last picture that is on the screen. */
  shown?: { layout: Layout; drawing: Drawing };
  private selectedKey?: string;
  private open = new Set<string>();
  /** What was opened only to show the last hit, fault or line. It closes again when the next is shown. */
  private lent = new Set<string>();
  private hasLentHelpers = false;
  /** Whether the camera is still where the last model left it. Whichever picture is drawn first moves it. */
  private needsFitting = false;
  private redraws = 0;

  constructor(
    private readonly canvas: HTMLElement,
    private readonly scene: HTMLElement,
    private readonly camera: Camera,
    /** Called when the picture or the selection has changed. */
    private readonly onChange: () => void,
  ) {}

  get choices(): Choices {
    return { open: [...this.open], showsHelpers: this.tree?.showsHelpers ?? false, selected: this.selectedKey };
  }

  /** The selection as the picture has it, which is the closed block around it if it is inside one. */
  get selected(): Item | undefined {
    const picture = this.shown?.layout.picture;
    const item = picture?.tree.find(this.selectedKey);
    return item && picture?.standIn(item);
  }

  /** Starts afresh on a graph, with its overview unless there are `choices` from before a reload. */
  async load(graph: BlockGraph, choices?: Choices): Promise<void> {
    this.tree = new Tree(graph, choices?.showsHelpers ?? false);
    [this.shown, this.selectedKey, this.hasLentHelpers] = [undefined, choices?.selected, false];
    [this.open, this.lent] = [new Set(choices?.open ?? overviewOf(this.tree.root)), new Set()];
    this.needsFitting = !choices;
    await this.redraw();
  }

  /** Takes the next version of the same graph, and keeps the user's place in it. */
  async update(graph: BlockGraph): Promise<void> {
    const known = this.tree!;
    this.tree = new Tree(graph, known.showsHelpers);
    // What is being typed into a small model has to stay in sight when it starts a block.
    overviewOf(this.tree.root)
      .filter((key) => !known.find(key))
      .forEach((key) => this.open.add(key));
    // An edit may put other blocks around what is in sight, as when a fault splits a run of alike layers.
    for (const { key } of this.shown?.layout.boxes.keys() ?? []) {
      const around = blocksAround(this.tree.find(key));
      around.filter((outer) => !known.find(outer)).forEach((outer) => this.open.add(outer));
    }
    await this.redraw();
  }

  async showOverview(): Promise<void> {
    [this.open, this.lent] = [new Set(overviewOf(this.tree!.root)), new Set()];
    await this.redraw(({ bounds }) => this.camera.fit(bounds, SMALLEST_OPENING_SCALE));
  }

  async showHelpers(shows: boolean): Promise<void> {
    [this.tree, this.hasLentHelpers] = [new Tree(this.tree!.graph, shows), false];
    await this.redraw();
  }

  /** Opens or closes a block, whose title stays where it is as far as the pane allows. */
  async toggle({ key }: Item): Promise<void> {
    if (!this.open.delete(key)) {
      this.open.add(key);
    }
    this.lent.clear();
    this.selectedKey = key;
    await this.redraw((layout) => this.camera.include(headOf(layout, key), SMALLEST_OPENING_SCALE), key);
  }

  /** Lays out the picture in which a block is open, which is remembered, so that a click has only to draw it. */
  prepareToOpen({ key }: Item): void {
    if (!this.open.has(key)) {
      void layOut(new Picture(this.tree!, new Set([...this.open, key])));
    }
  }

  /** Marks an item, or the closed block around it, and moves nothing. */
  select(key: string | undefined): void {
    this.selectedKey = key;
    this.onChange();
  }

  /** Opens the blocks around an item, selects it, and brings it into sight at a readable size. */
  async reveal(key: string, { closesLent }: { closesLent: boolean }): Promise<void> {
    const before = this.tree!;
    if (closesLent && this.hasLentHelpers) {
      [this.tree, this.hasLentHelpers] = [new Tree(before.graph, false), false];
    }
    if (!this.tree!.find(key)) {
      [this.tree, this.hasLentHelpers] = [new Tree(before.graph, true), true];
    }
    const item = this.tree!.find(key);
    if (!item) {
      return;
    }
    const around = blocksAround(item);
    const returned = closesLent ? [...this.lent].filter((each) => !around.includes(each)) : [];
    const missing = around.filter((each) => !this.open.has(each));
    returned.forEach((each) => this.lent.delete(each) && this.open.delete(each));
    missing.forEach((each) => this.lent.add(each) && this.open.add(each));
    this.selectedKey = item.key;
    const show = (layout: Layout) => this.camera.reveal(headOf(layout, item.key));
    if (this.isBusy || this.tree !== before || returned.length + missing.length > 0) {
      await this.redraw(show);
    } else {
      this.onChange();
      show(this.shown!.layout);
    }
  }

  focusSelection(): void {
    (this.shown?.drawing.items.get(this.selected!) ?? this.canvas).focus({ preventScroll: true });
  }

  private get isBusy(): boolean {
    return this.canvas.ariaBusy === "true";
  }

  /** `aim` moves the camera once the picture is there. A later redraw takes the place of one that is not finished. */
  private async redraw(aim?: (layout: Layout) => unknown, anchor?: string): Promise<void> {
    const redraw = ++this.redraws;
    this.canvas.ariaBusy = "true";
    const layout = await layOut(new Picture(this.tree!, new Set(this.open)));
    if (redraw !== this.redraws) {
      return;
    }
    const hadFocus = document.hasFocus() && this.scene.contains(document.activeElement);
    const drawing = draw(layout);
    this.keepPlace(layout, anchor);
    this.scene.replaceChildren(...drawing.layers);
    this.shown = { layout, drawing };
    this.onChange();
    if (this.needsFitting) {
      this.needsFitting = false;
      this.camera.fit(layout.bounds, SMALLEST_OPENING_SCALE);
    }
    aim?.(layout);
    if (hadFocus) {
      this.focusSelection();
    }
    this.canvas.ariaBusy = "false";
  }

  /** The `anchor`, or else the item nearest to the middle of the pane, keeps its place on the screen. */
  private keepPlace(after: Layout, anchor?: string): void {
    if (!this.shown) {
      return;
    }
    const moved = new Map([...after.boxes].map(([item, box]) => [item.key, topOf(box)]));
    const kept = [...this.shown.layout.boxes].filter(([{ key }]) => moved.has(key) && key === (anchor ?? key));
    const [nearest] = kept.sort(
      ([, one], [, other]) => this.camera.distanceTo(topOf(one)) - this.camera.distanceTo(topOf(other)),
    );
    if (nearest) {
      this.camera.track(topOf(nearest[1]), moved.get(nearest[0].key)!);
    } else {
      this.camera.fit(after.bounds, SMALLEST_OPENING_SCALE);
    }
  }
}

/** The blocks that are open at first: all of a small model, and otherwise only one that is the whole model. */
function overviewOf(item: Item, isSmall = item.statements <= STATEMENTS_OF_A_SMALL_MODEL): string[] {
  const inner = item.children.filter((child) => !isTerminal(child));
  const opened = isSmall || inner.length === 1 ? inner.filter((child) => child.children.length > 0) : [];
  return opened.flatMap((child) => [child.key, ...overviewOf(child, isSmall)]);
}

/** The part of an item that has to be in sight: all of a card, and the top of an open block. */
function headOf({ picture, boxes }: Layout, key: string): Box {
  const item = picture.standIn(picture.tree.find(key)!);
  const box = boxes.get(item)!;
  return picture.isOpen(item) ? { ...box, height: Math.min(box.height, HEIGHT_SHOWN_OF_A_BLOCK) } : box;
}
