// api/fleet?document=1. docs/reference/json.md describes all but its `sections`.

import type { Section } from "../document/blocks.ts";

export type State = "working" | "idle" | "stalled" | "throttled" | "lost" | "free" | "silent" | "unknown";
export type ByState = Partial<Record<State, number>>;

export interface Holder {
  user: string | null;
  job: string | null;
  pod: string | null;
  namespace: string | null;
  container: string | null;
}

export interface Account {
  held_gpu_hours: number;
  wasted_gpu_hours: number;
  wasted_energy_joules: number | null;
  utilization_percent: number | null;
  sm_active_percent: number | null;
  gpu_hours: ByState;
  gpus_now: ByState;
}

export interface FleetGpu {
  host: string;
  index: number;
  name: string | null;
  state: State | null;
  holders: Holder[];
  metrics: Partial<Record<string, number>>;
}

/** `gpus` are indices of the fleet's, as everywhere here. */
export type Host = Account & { host: string; gpus: number[] };

export interface FleetEvent {
  unix_seconds: number;
  gpu: number;
  text: string;
}

export interface Fleet {
  source: string;
  from_unix_seconds: number;
  to_unix_seconds: number;
  now_unix_seconds: number;
  step_seconds: number;
  notes: string[];
  states: { id: State; label: string; help: string }[];
  total: Account;
  sections: Section[];
  namespaces: Account[];
  hosts: Host[];
  gpus: FleetGpu[];
  timeline: { unix_seconds: number; gpus: ByState }[];
  events: FleetEvent[];
}

export const sum = (values: ByState) => Object.values(values).reduce((total, value) => total + value, 0);

/** With as many decimals as it takes to show that there were any. */
export function hours(value: number): string {
  const decimals = value < 0.0005 || value >= 99.95 ? 0 : value < 0.095 ? 3 : 1;
  return value.toLocaleString("en", { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
}

/** The reader's own day and time. */
export function dayAndTime(unixSeconds: number): string {
  const form = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" } as const;
  return new Date(unixSeconds * 1000).toLocaleString("en", form);
}

/** `user:ann` matches that user alone, and `namespace:ml` that namespace. Other text matches names that contain it. */
export function filterOf(text: string) {
  const [, kind, only] = /^(user|namespace):(.+)/s.exec(text) ?? [];
  const has = (...names: (string | null | undefined)[]) =>
    only === undefined && names.some((name) => (name ?? "").toLowerCase().includes(text.trim().toLowerCase()));
  const holds = ({ user, job, namespace, container }: Partial<Holder>) =>
    only === undefined ? has(user, job, namespace, container) : (kind === "user" ? user : namespace) === only;
  return { has, holds };
}
