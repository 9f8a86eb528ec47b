// The part of `report --json` that the page's plots and statistics read. All its words come in a document.

export type Severity = "info" | "warning" | "critical";

export interface Statistics {
  mean: number | null;
  min: number | null;
  max: number | null;
}

export interface HasMetrics {
  metrics: Partial<Record<string, Statistics | null>>;
}

export interface ReportGpu extends HasMetrics {
  /** Unique among several hosts: the `index` of series and snapshots. */
  number: number;
  label: string;
  in_job: boolean;
  energy_joules: number | null;
  energy_estimated: boolean;
  memory: { peak_bytes: number | null; fullest: { seconds: number } | null };
}

export interface Phase {
  name: string;
  start_seconds: number;
  duration_seconds: number;
}

export interface GpuEvent {
  seconds: number;
  gpu: number | null;
  kind: string;
  text: string;
}

export interface Report {
  from_seconds: number;
  duration_seconds: number;
  phases: Phase[];
  gpus: ReportGpu[];
  job: HasMetrics | null;
  host: HasMetrics | null;
}
