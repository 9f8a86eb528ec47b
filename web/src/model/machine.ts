// The documents about the machine at one moment: api/snapshot, api/info and api/doctor.

import type { Severity } from "./report.ts";

export type Readings = Partial<Record<string, number | null>>;

export interface Failure {
  error: string;
  remedy: string | null;
}

export interface Process {
  pid: number;
  name: string | null;
  type: string | null;
  user: string | null;
  command: string | null;
  container: string | null;
  container_name: string | null;
  pod: string | null;
  namespace: string | null;
  jupyterhub_user: string | null;
  slurm_job: string | number | null;
  rank: number | null;
  slice: number | null;
  memory_bytes: number | null;
  utilization_percent: number | null;
  cpu_percent: number | null;
  host_memory_bytes: number | null;
  elapsed_seconds: number | null;
}

export interface Slice {
  index: number;
  profile: string | null;
  memory_used_bytes: number | null;
  memory_total_bytes: number | null;
  sm_active_percent: number | null;
}

export interface Gpu {
  index: number;
  label?: string;
  name: string | null;
  status: "ok" | "lost" | "stale" | "asleep";
  metrics: Readings;
  unknown: Partial<Record<string, string>>;
  has_unattributed_memory: boolean;
  notices: { id: string; severity: Severity; text: string; brief: string }[];
  slices: Slice[];
  processes: Process[] | null;
}

export interface Snapshot {
  seconds: number;
  failure: Failure | null;
  driver_version: string | null;
  cuda_version: string | null;
  host: { metrics: Readings } | null;
  gpus: Gpu[];
}

export interface Property {
  label: string;
  text: string;
}

export interface Info {
  gpus: { index: number; basic: Property[]; sections: { title: string; properties: Property[] }[] }[];
}

export interface Doctor {
  checks: {
    title: string;
    status: "ok" | "note" | "warning" | "failed" | "skipped";
    detail: string | null;
    remedy: string | null;
  }[];
}
