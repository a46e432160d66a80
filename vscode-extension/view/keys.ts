// Where the arrow keys lead from an item.
import type { Layout } from "./layout";
import type { Side } from "./picture";
import type { Item } from "./tree";

/** Remembers the last edge that was followed, so that Left and Right can choose among those beside it. */
export class Walk {
  private fork?: { from: string; side: Side };

  /** The key of the item that an arrow key leads to, if there is one. */
  step(layout: Layout, item: Item, key: string): string | undefined {
    const { picture, boxes } = layout;
    if (key === "ArrowLeft" || key === "ArrowRight") {
      const from = picture.tree.find(this.fork?.from);
      const branches = from && this.fork ? branchesOf(layout, from, this.fork.side) : [];
      const position = branches.indexOf(item);
      return position < 0 ? undefined : branches.at((position + (key === "ArrowLeft" ? -1 : 1)) % branches.length)?.key;
    }
    const side = key === "ArrowDown" ? "readers" : "sources";
    if (picture.isOpen(item)) {
      // Down enters an open block at its first card, and Up leaves it by what that card reads.
      const first = firstCard(layout, item);
      return side === "readers" ? first.key : this.step(layout, first, key);
    }
    this.fork = { from: item.key, side };
    const distance = (other: Item) => Math.abs(boxes.get(other)!.y - boxes.get(item)!.y);
    // Of the sources, the one that is computed last is the main path. An input such as a cache may be drawn as near.
    const branches = branchesOf(layout, item, side);
    return branches.sort((one, other) =>
      side === "sources" ? other.order - one.order : distance(one) - distance(other),
    )[0]?.key;
  }
}

function firstCard(layout: Layout, item: Item): Item {
  return layout.picture.isOpen(item) ? firstCard(layout, item.children[0]!) : item;
}

/** The neighbours on one side that are in the picture, from left to right. */
function branchesOf({ picture, boxes }: Layout, item: Item, side: Side): Item[] {
  const middle = (other: Item) => boxes.get(other)!.x + boxes.get(other)!.width / 2;
  return picture
    .neighboursOf(item, side)
    .flatMap(({ key }) => picture.tree.find(key) ?? [])
    .sort((one, other) => middle(one) - middle(other));
}
