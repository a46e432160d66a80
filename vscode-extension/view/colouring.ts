// Colours the cards by their cost or their error. Without that, picture.css colours them by their family of operations.
import { drawBadge, type Drawing } from "./draw";
import type { Layout } from "./layout";
import type { Picture } from "./picture";
import type { Item, Measure } from "./tree";
import { errorFigure, percentage } from "./wording";

export type Colouring = Measure | "error" | "family";

/** The powers of ten between the rounding of `f32` and an error that is as large as its tensor. */
const DECADES_OF_ERROR = 6;

/** How strongly a card is coloured, from 0 to 1, and the text of its badge. Nothing for a card without a figure. */
type Scale = (item: Item) => { heat: number; text: string } | undefined;

/** The colour is relative to the dearest card in the picture, and the badge gives the share of the whole model. */
function byCost(picture: Picture, measure: Measure): Scale {
  const dearest = picture.cards.reduce((most, card) => Math.max(most, card.cost[measure] || 0), 0);
  const whole = picture.tree.root.cost[measure];
  return ({ cost: { [measure]: cost } }) =>
    cost ? { heat: 0.1 + 0.9 * Math.sqrt(cost / dearest), text: whole ? percentage(cost / whole) : "" } : undefined;
}

/** The scale is fixed, so that a sound model stays pale. */
const byError: Scale = ({ error }) => {
  if (error === undefined) {
    return undefined;
  }
  const level = Math.min(Math.max(1 + Math.log10(error) / DECADES_OF_ERROR, 0), 1);
  return { heat: level ** 2, text: errorFigure(error) };
};

export function colourBy({ picture, boxes }: Layout, { items }: Drawing, colouring: Colouring): void {
  const scale = colouring === "family" ? undefined : colouring === "error" ? byError : byCost(picture, colouring);
  items.forEach((drawn, item) => {
    const { width, height } = boxes.get(item)!;
    const shown = picture.isOpen(item) ? undefined : scale?.(item);
    drawn.classList.toggle("by-cost", colouring !== "family");
    drawn.style.setProperty("--heat", `${Math.round(100 * (shown?.heat ?? 0))}%`);
    drawn.querySelector(".badge.share")?.remove();
    if (shown?.text) {
      drawn.append(drawBadge("share", shown.text, width + 6, height + 6).drawn);
    }
  });
}
