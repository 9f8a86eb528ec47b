// A report or a comparison as the binary words it. src/present/document/blocks.hpp explains each part.

import type { Profile, SourcePlace } from "../lines/profile.ts";
import type { State } from "../model/fleet.ts";
import type { Report, Severity } from "../model/report.ts";
import type { Place } from "../plots/timeline.ts";
import type { Tone } from "../ui/text.tsx";

export interface Cell {
  text?: string;
  tone?: Tone | "strong";
  look?: "badge" | "code" | "change";
  value?: number;
  share?: number;
  tooltip?: string;
  place?: Place;
  link?: { host?: string; job?: string; user?: string; namespace?: string };
  bar?: [State, number][];
  source?: SourcePlace;
}

export interface Quote {
  place: Cell;
  code: string;
}

export interface LineEntry {
  headline: string;
  line: Quote;
  remark: string;
  awaited_at: Quote;
}

export interface Shares {
  title: string;
  parts: { key: string; label: string; text: string; value: number }[];
  footnote: string;
  scale: number;
  place: Place | null;
}

export interface Answer {
  badge: Cell;
  confidence: string;
  headline: string;
  evidence: string;
  budget: Shares;
  advice_label: string;
  advice: string;
  place: Place | null;
  pace: string;
  causes: Finding[];
  lines: LineEntry[];
}

export interface Finding {
  severity: Severity;
  title: string;
  tags: string[];
  gpus: string;
  evidence: string;
  advice: string;
  mark: Cell;
  place: Place;
  location: Quote;
  inside: string;
  label: string;
}

export interface Row {
  cells: Cell[];
  depth?: number;
  extra?: boolean;
  detail?: Answer;
  remark?: Cell;
}

export interface Table {
  title: string;
  columns: { title: string; kind?: "number" | "name"; help?: string; minor?: boolean }[];
  rows: Row[];
}

export type Block =
  | { type: "footnote"; text: string }
  | { type: "note"; text: string; severity: Severity }
  | { type: "facts"; are_totals: boolean; items: [label: string, cell: Cell][] }
  | ({ type: "shares" } & Shares)
  | ({ type: "answer" } & Answer)
  | ({ type: "finding" } & Finding)
  | ({ type: "table" } & Table)
  | ({ type: "line" } & LineEntry);

export interface Section {
  title: string;
  style: "card" | "side" | "alarm" | "answer" | "notes" | "plots" | "flames";
  blocks: Block[];
  parts: Section[];
}

export interface Document {
  title: Cell;
  byline: string;
  badge: Cell;
  sections: Section[];
}

/** What a report and a live diagnosis have in common. A GPU's `number` is the `index` of series and snapshots. */
export interface Diagnosis {
  diagnosis_blocks: {
    answer: Answer;
    gpus: { number: number; badge: Cell; answer: Answer }[];
    findings: { key: string; comes_first: boolean; gpus: number[]; finding: Finding }[];
  };
}

/** api/report?document=1 */
export type ServedReport = Report & Diagnosis & { document: Document; profile: Profile | null };
