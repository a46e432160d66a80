// Asks for the sizes and the dialect of one document.
import * as vscode from "vscode";
import { withoutLinks } from "./messages";
import type { Server } from "./server";

const LARGEST_SIZE = 2 ** 31 - 1;

export function showSizes(sizes: Record<string, number>): string {
  return Object.entries(sizes)
    .map(([symbol, size]) => `${symbol}=${size}`)
    .join(" ");
}

/** The sizes in a text such as `N=4, H = 64`, or else what is wrong with it. */
function parseSizes(text: string, symbols: string[]): Record<string, number> | string {
  const sizes: [string, number][] = [];
  for (const binding of text.replace(/\s*=\s*/g, "=").match(/[^\s,]+/g) ?? []) {
    const [, symbol, size] = /^([^=]+)=(\d+)$/.exec(binding) ?? [];
    if (!symbol) {
      return `Write each symbol with its size, as in ${symbols[0]}=4.`;
    } else if (!symbols.includes(symbol)) {
      return `${symbol} is not a symbol of this graph, which has ${symbols.join(", ")}.`;
    } else if (Number(size) > LARGEST_SIZE) {
      return `A size is at most ${LARGEST_SIZE}.`;
    }
    sizes.push([symbol, Number(size)]);
  }
  return Object.fromEntries(sizes);
}

export async function askForSizes(server: Server, uri: vscode.Uri): Promise<void> {
  const status = server.statusOf(uri);
  if (!status) {
    throw new Error("the NNEF server has not read this document yet");
  }
  const { symbols, sizes, requires } = status;
  if (symbols.length === 0) {
    void vscode.window.showInformationMessage(
      "This graph has no symbols. Name some after an input, as in #: [N, 3, H, W]",
    );
    return;
  }
  const needs = requires.length > 0 ? `The graph needs ${requires.join(", ")}. ` : "";
  const text = await vscode.window.showInputBox({
    title: `Sizes of ${symbols.join(", ")}`,
    value: showSizes(sizes),
    placeHolder: `${symbols[0]}=4`,
    prompt: withoutLinks(`${needs}A symbol that is left out stays as the settings have it.`),
    validateInput: (typed) => {
      const parsed = parseSizes(typed, symbols);
      return typeof parsed === "string" ? withoutLinks(parsed) : undefined;
    },
  });
  const parsed = text === undefined ? undefined : parseSizes(text, symbols);
  if (typeof parsed === "object") {
    await server.configure(uri, { sizes: parsed });
  }
}

export async function askForDialect(server: Server, uri: vscode.Uri): Promise<void> {
  const choices = [
    { label: "auto", description: "tract's, if the text uses its extensions" },
    { label: "khronos", description: "the standard" },
    { label: "tract", description: "as tract reads it" },
  ];
  const choice = await vscode.window.showQuickPick(choices, { title: "Dialect of this document" });
  if (choice) {
    await server.configure(uri, { dialect: choice.label });
  }
}
