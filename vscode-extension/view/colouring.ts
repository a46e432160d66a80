// Colours the cards by their cost. Without that, picture.css colours them by their family of operations.
import { drawBadge, type Drawing } from "./draw";
import type { Layout } from "./layout";
import type { Item, Measure } from "./tree";
import { percentage } from "./wording";

export type Colouring = Measure | "family";

/** The colour is relative to the dearest card in the picture, and the badge gives the share of the whole model. */
export function colourBy({ picture, boxes }: Layout, { items }: Drawing, colouring: Colouring): void {
  const costOf = (item: Item) => (colouring === "family" ? 0 : item.cost[colouring] || 0);
  const dearest = picture.cards.reduce((most, card) => Math.max(most, costOf(card)), 0);
  const whole = costOf(picture.tree.root);
  items.forEach((drawn, item) => {
    const { width, height } = boxes.get(item)!;
    const cost = picture.isOpen(item) ? 0 : costOf(item);
    drawn.classList.toggle("by-cost", colouring !== "family");
    drawn.style.setProperty("--heat", `${cost && Math.round(10 + 90 * Math.sqrt(cost / dearest))}%`);
    drawn.querySelector(".badge.share")?.remove();
    if (cost && whole) {
      drawn.append(drawBadge("share", percentage(cost / whole), width + 6, height + 6).drawn);
    }
  });
}
