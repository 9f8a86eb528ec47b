// The documents of `report --json` and `compare --json`, as far as the page reads them. docs/json.md has the rest.

import type { Trace, TraceComparison } from "./trace.ts";

export type Severity = "info" | "warning" | "critical";
export type Confidence = "possible" | "likely" | "confirmed";

export interface Statistics {
  mean: number | null;
  min: number | null;
  max: number | null;
}
export type MetricStatistics = Partial<Record<string, Statistics | null>>;

export type Budget = Partial<Record<`${string}_seconds`, number | null>>;

export interface Assessment {
  verdict: string;
  confidence: Confidence;
  evidence: string;
  advice: string;
  gain: string | null;
  budget: Budget;
}

export interface Finding {
  id: string;
  severity: Severity;
  confidence: Confidence;
  comes_first: boolean;
  title: string;
  step: string | null;
  gpu_numbers: number[];
  gpu_labels: string[];
  evidence: string;
  advice: string;
  cost_seconds: number | null;
  start_seconds: number;
  end_seconds: number;
}

export interface MemorySplit {
  seconds: number;
  total_bytes: number | null;
  used_bytes: number | null;
  reserved_bytes: number | null;
  unattributed_bytes: number | null;
  free_bytes: number | null;
  processes: { pid: number; name: string | null; owner: string | null; memory_bytes: number | null }[];
}

export interface GpuSummary {
  index: number;
  /** Unique among several hosts: the `index` of series and snapshots. */
  number: number;
  label: string;
  uuid: string | null;
  name: string | null;
  in_job: boolean;
  used_by_job: boolean | null;
  energy_joules: number | null;
  energy_estimated: boolean;
  metrics: MetricStatistics;
}

export interface ReportGpu extends GpuSummary, Assessment {
  memory: { peak_bytes: number | null; fullest: MemorySplit | null };
}

/** Of the GPUs that the job used, together. */
export interface GpuFigures {
  utilization_percent: number | null;
  sm_active_percent: number | null;
  peak_memory_bytes: number | null;
}

export interface Step extends Assessment {
  name: string;
  count: number;
  depth: number;
  start_seconds: number;
  duration_seconds: number;
  energy_joules: number | null;
  gpu_figures: GpuFigures;
  job: { metrics: MetricStatistics } | null;
  trace: Trace | null;
}

export interface Phase extends Assessment, GpuFigures {
  name: string;
  start_seconds: number;
  duration_seconds: number;
}

export interface ReportProcess {
  pid: number;
  host: string | null;
  rank: number | null;
  name: string | null;
  command: string | null;
  user: string | null;
  owner: string | null;
  cpu_seconds: number | null;
  peak_host_memory_bytes: number | null;
  peak_gpu_memory_bytes: number | null;
}

export interface GpuEvent {
  seconds: number;
  gpu: number | null;
  gpu_label?: string;
  kind: string;
  text: string;
}

/** How a run ended, or that it has not. */
export interface Ending {
  subject: string;
  complete: boolean;
  exit_code: number | null;
  signal: number | null;
}

export interface Task extends Omit<Ending, "subject"> {
  rank: number | null;
  host: string | null;
  launch: number;
  file: string;
  start_seconds: number;
  duration_seconds: number;
  clock_skew_seconds: number;
  gpu_numbers: number[];
}

export interface Report extends Assessment, Ending {
  start_time: string | null;
  from_seconds: number;
  duration_seconds: number;
  interval_seconds: number | null;
  command: string | null;
  directory: string | null;
  environment: Record<string, string>;
  hostname: string | null;
  machine: Partial<Record<string, string>>;
  driver_version: string | null;
  cuda_version: string | null;
  gpuscope_version: string | null;
  frameworks: string[];
  notes: string[];
  team: { job: string | null; hosts: string[]; launches: number; tasks: Task[] } | null;
  recorder: { late_ticks: number; dropped_readings: number; dropped_samples: number; cpu_seconds: number | null };
  beside: string | null;
  findings: Finding[];
  phases: Phase[];
  steps: Step[];
  energy_joules: number | null;
  gpu_figures: GpuFigures;
  gpus: ReportGpu[];
  job: { metrics: MetricStatistics } | null;
  host: { metrics: MetricStatistics } | null;
  trace: Trace | null;
  processes: ReportProcess[];
  events: GpuEvent[];
}

export interface Cost extends Assessment {
  count: number;
  duration_seconds: number | null;
  each_seconds: number | null;
  work_seconds: number | null;
  energy_joules: number | null;
  energy_estimated: boolean;
  cpu_seconds: number | null;
  peak_gpu_memory_bytes: number | null;
  gpu_busy_seconds: number | null;
  sm_active_seconds: number | null;
}

export interface ComparedRun extends Cost, Ending {
  file: string;
  command: string | null;
  hostname: string | null;
  start_time: string | null;
  driver_version: string | null;
  gpus: { index: number; name: string | null }[];
}

export type Change = Partial<Record<`${string}_percent`, number | null>>;

export interface ComparedStep {
  name: string;
  depth: number;
  before: Cost | null;
  after: Cost | null;
  change: Change;
}

export interface Comparison {
  summary: string;
  outcome: "faster" | "slower" | "same" | "unknown";
  warnings: { id: string; severity: Severity; text: string }[];
  before: ComparedRun;
  after: ComparedRun;
  change: Change;
  findings: { id: string; change: "came" | "went" | "stayed"; before: Finding[]; after: Finding[] }[];
  steps: ComparedStep[];
  trace: TraceComparison | null;
}
