import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Unit } from "./format.ts";

export interface Metric {
  name: string;
  label: string;
  unit: Unit;
  kind: "gauge" | "level" | "counter" | "state";
  help: string;
}

export type Scope = "gpu" | "host" | "job";

/** Metrics that share a plot. `limit` is the GPU's metric that they cannot pass. */
export interface Panel {
  title: string;
  limit: string | null;
  curves: { scope: Scope; metric: string; colour: string; is_area: boolean }[];
}

/** What is shown, and the binary's words for everything: api/meta. */
export interface Meta {
  mode: "live" | "recording" | "fleet" | "hosts";
  name: string;
  start_unix_seconds: number | null;
  first_seconds: number;
  end_seconds: number;
  interval_seconds: number;
  complete: boolean;
  has_job: boolean;
  metrics: Record<Scope, Metric[]>;
  panels: Panel[];
  reasons: Partial<Record<string, string>>;
  clock_reasons: { bit: number; label: string }[];
}

export const MetaContext = createContext<Meta | null>(null);

export function useMeta(): Meta {
  const meta = useContext(MetaContext);
  if (!meta) throw new Error("No MetaContext is above this component.");
  return meta;
}

/** A metric as api/series names it. */
export const metricId = (scope: Scope, name: string) => (scope === "gpu" ? name : `${scope}.${name}`);
