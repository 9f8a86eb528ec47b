// The `trace` of `report --json`, as far as the page reads it.

import { bytes, duration, type Reading, unknown } from "./format.ts";

export type Basis = "exact" | "lower_bound" | "estimate";

export interface TracedItem {
  name: string;
  label: string;
  count: number;
  seconds: number | null;
  median_seconds?: number | null;
  mean_blocks?: number | null;
  fill_percent?: number | null;
  bytes?: number | null;
  bytes_per_second?: number | null;
  basis: Basis;
}

export type TracedList = "kernels" | "collectives" | "copies" | "migration" | "setup" | "ranges";

export type TracedBudget = Partial<Record<`${string}_seconds`, number | null>> & {
  blocked_count: number | null;
  basis: Basis;
};

export interface TracedFigures extends Partial<Record<TracedList, TracedItem[]>> {
  budget: TracedBudget | null;
  peak_memory: (Record<"device_bytes" | "managed_bytes" | "pinned_bytes", number | null> & { basis: Basis }) | null;
}

export interface TracedGpu extends TracedFigures {
  label: string;
}

export interface TracedProcess extends TracedFigures {
  pid: number | null;
  rank: number | null;
  name: string | null;
  gpus: TracedGpu[];
}

export interface Trace extends TracedFigures {
  notes: string[];
  gpus: TracedGpu[];
  processes: TracedProcess[];
}

type TracedSide = Pick<TracedItem, "count" | "seconds" | "basis">;

export interface TracedChange {
  name: string | null;
  label: string;
  before: TracedSide | null;
  after: TracedSide | null;
  change: { seconds_percent: number | null };
}

/** The `trace` of `compare --json`. */
export interface TraceComparison {
  totals: TracedChange[];
  items: TracedChange[];
}

const marks: Record<Basis, string> = { exact: "", lower_bound: "≥", estimate: "~" };

/** With three digits, since it was measured. */
export function tracedTime(seconds: Reading, basis: Basis = "exact"): string {
  if (seconds == null) return unknown;
  if (seconds === 0 || seconds >= 120) return marks[basis] + duration(seconds);
  const [value, unit] =
    seconds < 999.5e-6 ? [seconds * 1e6, "µs"] : seconds < 0.9995 ? [seconds * 1e3, "ms"] : [seconds, "s"];
  return `${marks[basis]}${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${unit}`;
}

export const tracedCount = (count: number, basis: Basis = "exact") =>
  marks[basis] + count.toLocaleString("en-US", basis === "estimate" ? { maximumSignificantDigits: 3 } : {});

export const tracedBytes = (value: Reading, basis: Basis) => (value == null ? unknown : marks[basis] + bytes(value));
