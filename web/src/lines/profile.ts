// The flame graphs and source files of a report. src/present/json/profile_json.cpp writes them.

export interface SourcePlace {
  file: string;
  line: number;
}

export interface Frame {
  /** A `wait` stands between a stack that waits and the stack of its worker. */
  kind: "own" | "library" | "wait";
  name: string;
  place?: string;
  code?: string;
  source?: SourcePlace;
}

export interface Graph {
  id: "idle" | "busy" | "startup";
  label: string;
  seconds: number;
  /** `below` counts from 1, and 0 is the ground. A box comes after the one below it. */
  boxes: [below: number, frame: number, seconds: number][];
}

/** Its seconds are listed by graph. `own` leaves out the user's other lines that it calls or waits for. */
export interface LineCost {
  line: number;
  code: string;
  own: number[];
  total: number[];
}

export interface SourceFile {
  path: string;
  name: string;
  text: string | null;
  lines: LineCost[];
}

export interface Profile {
  graphs: Graph[];
  frames: Frame[];
  files: SourceFile[];
}

/** Classes of styles/fills.css. */
export const colours: Record<Graph["id"], string> = { idle: "colour-1", busy: "colour-0", startup: "colour-2" };
