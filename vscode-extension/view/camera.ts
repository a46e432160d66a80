// Panning and zooming, by mouse, wheel and keys.
import type { Box, Point } from "./layout";

const SMALLEST_SCALE = 0.02;
const LARGEST_SCALE = 3;
/** Below this, the small text of a card cannot be read. */
const READABLE_SCALE = 0.85;
const MARGIN = 20;
/** A press that moves no further, in pixels, is a click. */
const SLACK = 4;
const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [60, 0],
  ArrowRight: [-60, 0],
  ArrowUp: [0, 60],
  ArrowDown: [0, -60],
};
export const ZOOM_STEP = 1.25;

/** What the canvas shows, which a reload restores. */
export interface Viewpoint {
  top: Point;
  scale: number;
}

export class Camera {
  /**
   * The point of the scene that is in the middle of the canvas's upper edge. It stays there when the pane is resized, so
   * the picture does not move when the details below it grow.
   */
  private top: Point = { x: 0, y: 0 };
  private scale = 1;

  constructor(
    private readonly canvas: HTMLElement,
    private readonly scene: HTMLElement,
    private readonly onMove: () => void,
  ) {
    new ResizeObserver(() => this.apply()).observe(canvas);
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.onPress(event));
    canvas.addEventListener("keydown", (event) => this.onKey(event));
  }

  get viewpoint(): Viewpoint {
    return { top: this.top, scale: this.scale };
  }

  set viewpoint({ top, scale }: Viewpoint) {
    [this.top, this.scale] = [top, scale];
    this.apply();
  }

  /** The part of the scene that is in sight, less a margin. */
  private get sight(): Box {
    const width = Math.max(this.canvas.clientWidth - 2 * MARGIN, 1) / this.scale;
    const height = Math.max(this.canvas.clientHeight - 2 * MARGIN, 1) / this.scale;
    return { x: this.top.x - width / 2, y: this.top.y + MARGIN / this.scale, width, height };
  }

  /** Shows all of `box`, or its top if that would take a scale below `smallest`. */
  fit(box: Box, smallest = SMALLEST_SCALE): void {
    const { width, height } = this.sight;
    const fitting = this.scale * Math.min(width / (box.width || 1), height / (box.height || 1));
    this.scale = Math.max(Math.min(1, fitting), smallest);
    const spare = Math.max(this.sight.height - box.height, 0);
    this.top = { x: box.x + box.width / 2, y: box.y - MARGIN / this.scale - spare / 2 };
    this.apply();
  }

  /** Centres `box` at a readable size, unless it is in sight at such a size. Of a box that is too high, it shows the top. */
  reveal(box: Box): void {
    const wasReadable = this.scale >= READABLE_SCALE;
    this.scale = wasReadable ? this.scale : 1;
    const { x, y, width, height } = this.sight;
    const isAcross = wasReadable && x <= box.x && box.x + box.width <= x + width;
    const isAlong = wasReadable && y <= box.y && box.y + box.height <= y + height;
    const right = isAcross && isAlong ? 0 : x - box.x + Math.max(width - box.width, 0) / 2;
    const down = isAlong ? 0 : y - box.y + Math.max(height - box.height, 0) / 2;
    this.pan(right * this.scale, down * this.scale);
  }

  /**
   * Moves as little as it takes to have all of `box` in sight, or failing that its top left corner. For a box that is
   * too wide, it first zooms out as far as the scale `smallest`.
   */
  include(box: Box, smallest: number): void {
    const factor = Math.max(this.sight.width / box.width, smallest / this.scale);
    this.zoom(Math.min(factor, 1), { x: box.x + box.width / 2, y: box.y });
    const { x, y, width, height } = this.sight;
    const shift = (start: number, spare: number) => Math.max(Math.min(0, start + spare), start) * this.scale;
    this.pan(shift(x - box.x, width - box.width), shift(y - box.y, height - box.height));
  }

  /** From the middle of the canvas. */
  distanceTo({ x, y }: Point): number {
    return Math.hypot(x - this.top.x, y - this.sight.y - this.sight.height / 2);
  }

  /** The point of the scene that is under the mouse. */
  pointAt({ clientX, clientY }: MouseEvent): Point {
    const { left, top, width } = this.canvas.getBoundingClientRect();
    return { x: this.top.x + (clientX - left - width / 2) / this.scale, y: this.top.y + (clientY - top) / this.scale };
  }

  /** Keeps a thing that a new layout has moved at its place on the screen. */
  track(from: Point, to: Point): void {
    this.pan((from.x - to.x) * this.scale, (from.y - to.y) * this.scale);
  }

  /** `fixed` is the point of the scene that stays where it is. */
  zoom(factor: number, fixed: Point = { x: this.top.x, y: this.sight.y + this.sight.height / 2 }): void {
    const before = this.scale;
    this.scale = Math.min(Math.max(before * factor, SMALLEST_SCALE), LARGEST_SCALE);
    const change = before - this.scale;
    this.pan((fixed.x - this.top.x) * change, (fixed.y - this.top.y) * change);
  }

  private pan(right: number, down: number): void {
    this.top = { x: this.top.x - right / this.scale, y: this.top.y - down / this.scale };
    this.apply();
  }

  private apply(): void {
    const x = this.canvas.clientWidth / 2 - this.top.x * this.scale;
    this.scene.setAttribute("transform", `translate(${x} ${-this.top.y * this.scale}) scale(${this.scale})`);
    this.onMove();
  }

  private onWheel(event: WheelEvent): void {
    event.preventDefault();
    // A pinch on a touchpad arrives as a wheel with Ctrl.
    if (event.ctrlKey || event.metaKey) {
      const factor = Math.min(Math.max(Math.exp(-event.deltaY / 100), 1 / ZOOM_STEP), ZOOM_STEP);
      this.zoom(factor, this.pointAt(event));
    } else {
      this.pan(-event.deltaX, -event.deltaY);
    }
  }

  private onPress(press: PointerEvent): void {
    let last = press;
    const released = new AbortController();
    const drag = (move: PointerEvent) => {
      const [right, down] = [move.clientX - last.clientX, move.clientY - last.clientY];
      if (move.buttons !== 1) {
        released.abort();
      } else if (last !== press || Math.hypot(right, down) > SLACK) {
        // The capture also keeps the end of a drag from being a click on a node.
        this.canvas.setPointerCapture(press.pointerId);
        this.pan(right, down);
        last = move;
      }
    };
    this.canvas.addEventListener("pointermove", drag, { signal: released.signal });
    this.canvas.addEventListener("pointerup", () => released.abort(), { signal: released.signal });
  }

  /** On an item, the arrow keys without Shift follow edges instead. */
  private onKey({ key, ctrlKey, metaKey, shiftKey, target }: KeyboardEvent): void {
    if (ctrlKey || metaKey) {
      return;
    } else if (ARROWS[key] && (shiftKey || target === this.canvas)) {
      this.pan(...ARROWS[key]);
    } else if (key === "+" || key === "=" || key === "-") {
      this.zoom(key === "-" ? 1 / ZOOM_STEP : ZOOM_STEP);
    }
  }
}
