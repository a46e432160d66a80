// Marks on statements and blocks, such as faults and the hits of a search. They need no new layout.
//
// A mark shows on its item, or else on the closed block that holds it, which counts them. A new kind needs a line in
// `BADGES`, a rule in picture.css for the class of its name, and a place in the list that main.ts passes here.
import { drawBadge, type Drawing } from "./draw";
import type { Layout } from "./layout";
import type { Item } from "./tree";
import { counted, faultCount } from "./wording";

/** The text of each kind's badge, in their order from the right. An empty text gives no badge. */
const BADGES = {
  error: (count) => faultCount("error", count),
  warning: (count) => faultCount("warning", count),
  changed: (count, isOwn) => (isOwn ? "changed" : `${count} changed`),
  match: (count, isOwn) => (isOwn ? "" : counted(count, "hit")),
} satisfies Record<string, (count: number, isOwn: boolean) => string>;
const MOST_READ_ALOUD = 3;

export interface Mark {
  kind: keyof typeof BADGES;
  /** The key of a block or a statement, which may be a hidden one. */
  key: string;
  /** What a screen reader says of it. */
  text?: string;
}

/** Takes the place of the marks that the drawing has. An item gets the class `KIND`, or a block `holds-KIND`. */
export function showMarks({ picture, boxes }: Layout, { items }: Drawing, marks: Mark[]): void {
  const marksOf = new Map<Item, Mark[]>([...items.keys()].map((item) => [item, []]));
  for (const mark of marks) {
    const item = picture.tree.nearest(mark.key);
    if (item) {
      marksOf.get(picture.standIn(item))!.push(mark);
    }
  }
  for (const [item, drawn] of items) {
    const held = marksOf.get(item)!;
    let right = boxes.get(item)!.width + 6;
    drawn.querySelectorAll(".badge.mark").forEach((badge) => badge.remove());
    for (const [kind, badgeText] of Object.entries(BADGES)) {
      const ofKind = held.filter((mark) => mark.kind === kind);
      const isOwn = ofKind.some(({ key }) => key === item.key);
      drawn.classList.toggle(kind, isOwn);
      drawn.classList.toggle(`holds-${kind}`, ofKind.length > 0 && !isOwn);
      const text = ofKind.length > 0 && badgeText(ofKind.length, isOwn);
      if (text) {
        const badge = drawBadge(`mark ${kind}`, text, right, -2);
        drawn.append(badge.drawn);
        right -= badge.width + 3;
      }
    }
    const texts = held.flatMap(({ text }) => text ?? []);
    drawn.ariaDescription = texts.slice(0, MOST_READ_ALOUD).join(". ");
  }
}
