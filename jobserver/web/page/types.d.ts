// The answers of the server's API, and the part of dagre that the page uses.

interface Job {
  id: string;
  name: string;
  state: string;
  since: string;
}

interface JobStatus extends Job {
  has_ended: boolean;
  now: string;
  options: Record<string, unknown>;
  stages: Stage[];
  metrics: UserMetric[];
  /** By collection id. */
  elements: Record<string, number>;
  /** By step name. */
  millis: Record<string, number>;
}

interface Stage {
  number: number;
  name: string;
  phase: string;
  bundles: number;
  failed_attempts: number;
  input_elements: number;
  input_bytes: number;
  output_bytes: number;
  backlog_bytes: number;
  watermark: string | null;
  hold: string;
}

interface UserMetric {
  transform: string;
  namespace: string;
  name: string;
  value?: number;
  count?: number;
  sum?: number;
  min?: number;
  max?: number;
}

interface Transform {
  name: string;
  parent: number | null;
  applied_at: string;
  inputs: string[];
  outputs: string[];
  steps: string[];
  stages: number[];
}

interface LogEvent {
  time: string;
  level?: string;
  text?: string;
  state?: string;
}

interface Sample {
  collection: string;
  timestamp: string | null;
  text: string;
}

interface Point {
  x: number;
  y: number;
}

/** Its point is its centre. */
interface Box extends Point {
  width: number;
  height: number;
}

interface LayoutGraph {
  setGraph(options: object): void;
  graph(): { width: number; height: number };
  setNode(id: string, size: object): void;
  node(id: string): Box;
  setParent(id: string, parent: string): void;
  setEdge(from: string, to: string, options: object): void;
  edge(from: string, to: string): { points: Point[] };
}

declare const dagre:
  | {
      graphlib: { Graph: new (options: object) => LayoutGraph };
      layout(graph: LayoutGraph): void;
    }
  | undefined;
