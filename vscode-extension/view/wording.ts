// Names and figures in the little room that a picture has.

const COMPACT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const PREFIXES = ["", "k", "M", "G", "T", "P", "E"];

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Such as `21.1k`. NaN stands for a figure that is not known. */
export function figure(amount: number): string {
  if (Number.isNaN(amount)) {
    return "?";
  }
  const rounded = Number(amount.toPrecision(3));
  const power = Math.min(Math.floor(Math.log10(rounded || 1) / 3), PREFIXES.length - 1);
  return COMPACT.format(rounded / 1000 ** power) + PREFIXES[power];
}

/** Such as `21.1k parameters`. */
export function measured(amount: number, noun: string): string {
  return amount === 1 ? counted(amount, noun) : `${figure(amount)} ${noun}s`;
}

export function percentage(share: number): string {
  return share > 0 && share < 0.001 ? "<0.1%" : `${(100 * share).toFixed(share < 0.1 ? 1 : 0)}%`;
}

/** Such as `0.0012` or `3.1e-7`. */
export function errorFigure(error: number): string {
  if (error >= 1e30) {
    return "∞";
  }
  return error > 0 && (error < 1e-4 || error >= 1e4) ? error.toExponential(1) : String(Number(error.toPrecision(2)));
}

/** Cuts the end off, but never in the middle of a number, which would then read as another. */
export function clipped(text: string, most: number): string {
  const characters = [...text];
  if (characters.length <= most) {
    return text;
  }
  const kept = characters.slice(0, most - 1).join("");
  return `${/\d/.test(characters[most - 1]!) ? kept.replace(/\d+$/, "") : kept}…`;
}

/** Leaves out whole words from the left. The last word stays, and so do those with numbers, which tell layers apart. */
export function shortened(name: string, most: number): string {
  if (name.length <= most) {
    return name;
  }
  const words = name.slice(0, 1000).match(/[^_./]+[_./]*|[_./]+/g) ?? [];
  const joined = () => words.join("").replace(/…+/g, "…");
  for (let index = 0; index < words.length - 1 && joined().length > most; index++) {
    if (!/\d/.test(words[index]!)) {
      words[index] = "…";
    }
  }
  return clipped(joined(), most);
}

/** Such as `y = relu`. An output has no operation, and that of an alias is the `=` itself. */
export function statementText({ label, operation }: { label: string; operation: string }): string {
  return operation === "" || operation === "=" ? label : `${label} = ${operation}`;
}

export const FAULT_SIGNS = { error: "✕", warning: "△" };

/** Such as `✕ 2`, for two errors. */
export function faultCount(severity: keyof typeof FAULT_SIGNS, count: number): string {
  return `${FAULT_SIGNS[severity]} ${count.toLocaleString("en")}`;
}

/** Such as `✕ 2 △ 1`, for two errors and a warning. */
export function faultCounts(faults: { severity: string }[]): string {
  const countOf = (wanted: string) => faults.filter(({ severity }) => severity === wanted).length;
  return (["error", "warning"] as const)
    .filter(countOf)
    .map((severity) => faultCount(severity, countOf(severity)))
    .join(" ");
}

/** A path as it is called inside a module: `up.weight` for `layers.3.up.weight` in `layers.3`. */
export function within(module: string, path: string): string {
  const rest = path.slice(module.length);
  return module !== "" && path.startsWith(module) && /^[./]./.test(rest) ? rest.slice(1) : path;
}

/** torch_to_nnef calls some weights `_3__bn__bias_0_bias`. To a `reader` of the same scope that is `bias`. */
export function withinScope(reader: string, weight: string): string {
  const [, scope, own] = /^(.+__)([a-z]\w{0,40})_\d+_\2$/.exec(weight.slice(0, 1000)) ?? [];
  return scope && own && reader.startsWith(scope) ? own : weight;
}

/** As `within`, but a member of a list keeps the name of the list: `stem.0`, since `0` would say nothing. */
export function moduleLabel(around: string, module: string): string {
  const own = within(around, module);
  return /^[\d.]+$/.test(own) ? module.replace(/^.*\.(?=\D)/, "") : own;
}
