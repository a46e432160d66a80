import type { Overrides, Status } from "./protocol";

/** The sizes and the dialect that the user gave one document, kept to give them again to the next server. */
export class RememberedOverrides {
  private given: Overrides = {};
  /** Those of the given sizes that the server still binds. A symbol may have been renamed or deleted since. */
  private bound: Record<string, number> = {};

  add(overrides: Overrides): void {
    this.given = { ...this.given, ...overrides };
    this.bound = overrides.sizes ?? this.bound;
  }

  follow(status: Status): void {
    const sizes = Object.entries(this.given.sizes ?? {});
    this.bound = Object.fromEntries(sizes.filter(([symbol, size]) => status.sizes[symbol] === size));
  }

  inForce(): Overrides {
    return { ...this.given, sizes: this.bound };
  }
}
