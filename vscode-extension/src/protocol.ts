// What passes between the server, the extension and the graph view, beyond plain LSP. Lines count from 0.

export interface Status {
  uri: string;
  dialect: string;
  symbols: string[];
  sizes: Record<string, number>;
  requires: string[];
}

export interface Overrides {
  sizes?: Record<string, number>;
  dialect?: string;
}

/** The options of `nnef.server.run`. Null is as good as left out. */
export interface RunOptions {
  inputs?: string | null;
  expect?: string;
  against?: "tract";
  precision?: "f16" | "quant";
  rtol?: number | null;
  atol?: number | null;
}

/** The answer to `nnef/blockGraph`. Blocks and nodes are known by their positions. */
export interface BlockGraph {
  name: string;
  /** How many nodes are past the limit. */
  omitted: number;
  /** The sizes of the symbols, at which the costs hold. */
  sizes: Record<string, number>;
  /** Each comes after its parent. */
  blocks: Block[];
  nodes: GraphNode[];
  edges: GraphEdge[];
  faults: Fault[];
}

export interface Block {
  name: string;
  label: string;
  /** A `group` has no name in the file, a `run` holds alike blocks, and the last two gather such as caches. */
  kind: "module" | "group" | "run" | "inputs" | "outputs";
  parent: number | null;
  /** The name of the first block of the same structure. */
  like: string | null;
  repeats: number;
}

export interface GraphNode {
  label: string;
  operation: string;
  family: string | null;
  kind: "input" | "output" | "operation" | "extent" | "alias";
  block: number | null;
  /** The module that has no block because this statement is all of it. */
  module: string | null;
  line: number;
  endLine: number;
  weights: Weight[];
  /** A weight counts where it is first read. Null is unknown. */
  parameters: number | null;
  macs: number | null;
  /** Its relative error in the last run, if that compared it. 1e30 stands for infinity. */
  error?: number;
}

export interface Weight {
  name: string;
  label: string | null;
  shape: string;
  /** Those of its `variable`, and of the casts and reshapes that follow. */
  lines: number[];
}

export interface GraphEdge {
  source: number;
  /** The source, or if that is an alias the node that computes the tensor. */
  origin: number;
  target: number;
  tensor: string;
  shape: string;
}

export interface Fault {
  severity: "error" | "warning";
  message: string;
  line: number;
  inQuant: boolean;
  node: number | null;
}

/** The result of `nnef.server.diff`. */
export interface ModelDiff {
  summary: string;
  /** The old model's graph, or its archive. */
  oldUri: string;
  oldIsArchive: boolean;
  changes: Change[];
}

export interface Change {
  kind: string;
  message: string;
  /** One for each of the like blocks that have the change. */
  places: ChangePlace[];
}

export interface ChangePlace {
  name: string;
  oldLine: number | null;
  newLine: number | null;
  /** All the statements that changed on that side. */
  oldLines: number[];
  newLines: number[];
}

export interface ChangedLine {
  line: number;
  message: string;
}

export type ToView =
  | { type: "changes"; lines: ChangedLine[] }
  | { type: "graph"; uri: string; graph: BlockGraph; cursor?: number }
  | { type: "cursor"; line: number }
  | { type: "unavailable"; reason: string };

/** `point` and `focus` leave a hidden text where it is. `point` also leaves the keyboard in the view. */
export type Insistence = "point" | "focus" | "open";

export type FromView = { type: "ready" } | { type: "reveal"; line: number; inQuant?: boolean; how: Insistence };
