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

export interface GraphNode {
  id: string;
  label: string;
  operation: string;
  line: number;
  endLine: number;
  kind: "input" | "output" | "operation";
  severity?: "error" | "warning";
  message?: string;
  weights: { name: string; shape: string }[];
}

export interface GraphEdge {
  source: string;
  target: string;
  tensor: string;
  shape: string;
}

export interface Graph {
  name: string;
  total: number;
  nodes: GraphNode[];
  edges: GraphEdge[];
}

export type ToView =
  | { type: "graph"; graph: Graph; selected?: string }
  | { type: "select"; selected?: string }
  | { type: "found"; position: number; count: number }
  | { type: "unavailable"; reason: string };

export type FromView =
  { type: "ready" } | { type: "reveal"; line: number } | { type: "search"; query: string; step: -1 | 0 | 1 };

export function matches(node: GraphNode, query: string): boolean {
  const names = [node.label, node.operation, ...node.weights.map((weight) => weight.name)];
  return query !== "" && names.some((name) => name.toLowerCase().includes(query.toLowerCase()));
}
