// Panning and zooming, by mouse, wheel and keys.
import type { Box, Point } from "./layout";

const SMALLEST_SCALE = 0.02;
const LARGEST_SCALE = 3;
const MARGIN = 16;
/** A press that moves no further, in pixels, is a click. */
const SLACK = 4;
const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [60, 0],
  ArrowRight: [-60, 0],
  ArrowUp: [0, 60],
  ArrowDown: [0, -60],
};
export const ZOOM_STEP = 1.25;

export class Camera {
  /** The point of the scene that is in the middle of the canvas, so it stays there when the panel is resized. */
  private centre: Point = { x: 0, y: 0 };
  private scale = 1;

  constructor(
    private readonly canvas: HTMLElement,
    private readonly scene: HTMLElement,
  ) {
    new ResizeObserver(() => this.apply()).observe(canvas);
    canvas.addEventListener("wheel", (event) => this.onWheel(event), { passive: false });
    canvas.addEventListener("pointerdown", (event) => this.onPress(event));
    canvas.addEventListener("keydown", (event) => this.onKey(event));
  }

  /** Shows all of `box`, or its top if that would take a scale below `smallest`. */
  fit(box: Box, smallest = SMALLEST_SCALE): void {
    const [width, height] = [this.canvas.clientWidth - 2 * MARGIN, this.canvas.clientHeight - 2 * MARGIN];
    this.scale = Math.max(Math.min(1, width / (box.width || 1), height / (box.height || 1)), smallest);
    this.centre = { x: box.x, y: Math.min(box.y, height / 2 / this.scale) };
    this.apply();
  }

  /** Centres `box`, unless it is wholly in sight. */
  reveal({ x, y, width, height }: Box): void {
    const reach = (distance: number, size: number) => (2 * Math.abs(distance) + size) * this.scale;
    if (
      reach(x - this.centre.x, width) > this.canvas.clientWidth ||
      reach(y - this.centre.y, height) > this.canvas.clientHeight
    ) {
      this.centre = { x, y };
      this.apply();
    }
  }

  distanceTo({ x, y }: Point): number {
    return Math.hypot(x - this.centre.x, y - this.centre.y);
  }

  /** Keeps a thing that a new layout has moved at its place on the screen. */
  track(from: Point, to: Point): void {
    this.pan((from.x - to.x) * this.scale, (from.y - to.y) * this.scale);
  }

  /** `fixed` is the pixel that stays, counted from the middle of the canvas. */
  zoom(factor: number, fixed: Point = { x: 0, y: 0 }): void {
    const before = this.scale;
    this.scale = Math.min(Math.max(before * factor, SMALLEST_SCALE), LARGEST_SCALE);
    this.pan(fixed.x * (1 - this.scale / before), fixed.y * (1 - this.scale / before));
  }

  private pan(right: number, down: number): void {
    this.centre = { x: this.centre.x - right / this.scale, y: this.centre.y - down / this.scale };
    this.apply();
  }

  private apply(): void {
    const x = this.canvas.clientWidth / 2 - this.centre.x * this.scale;
    const y = this.canvas.clientHeight / 2 - this.centre.y * this.scale;
    this.scene.setAttribute("transform", `translate(${x} ${y}) scale(${this.scale})`);
  }

  private onWheel(event: WheelEvent): void {
    event.preventDefault();
    // A pinch on a touchpad arrives as a wheel with Ctrl.
    if (event.ctrlKey || event.metaKey) {
      const { left, top, width, height } = this.canvas.getBoundingClientRect();
      const factor = Math.min(Math.max(Math.exp(-event.deltaY / 100), 1 / ZOOM_STEP), ZOOM_STEP);
      this.zoom(factor, { x: event.clientX - left - width / 2, y: event.clientY - top - height / 2 });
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

  private onKey({ key, ctrlKey, metaKey }: KeyboardEvent): void {
    if (ctrlKey || metaKey) {
      return;
    } else if (ARROWS[key]) {
      this.pan(...ARROWS[key]);
    } else if (key === "+" || key === "=" || key === "-") {
      this.zoom(key === "-" ? 1 / ZOOM_STEP : ZOOM_STEP);
    }
  }
}
