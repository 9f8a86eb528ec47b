import type { Readings, Snapshot } from "./machine.ts";
import type { GpuEvent } from "./report.ts";

/** As long as the series' `seconds`. Null is a gap. */
export type Values = (number | null)[];
export interface Track {
  mean: Values;
  min?: Values;
  max?: Values;
}
export type Tracks = Partial<Record<string, Track>>;

export interface ProcessTrack {
  pid: number;
  name: string | null;
  memory_bytes: Values;
}

export interface GpuSeries {
  index: number;
  label?: string;
  name: string | null;
  in_job: boolean;
  metrics: Tracks;
  processes: ProcessTrack[];
}

export interface Band {
  name: string;
  depth: number;
  start_seconds: number;
  end_seconds: number;
}

/** Readings over time: api/series. */
export interface Series {
  thinned: boolean;
  seconds: number[];
  gpus: GpuSeries[];
  host: Tracks;
  job: Tracks;
  steps: Band[];
  events: GpuEvent[];
}

export const noSeries: Series = { thinned: false, seconds: [], gpus: [], host: {}, job: {}, steps: [], events: [] };

/** The job's GPUs, or all if it had none. */
export const jobGpus = (gpus: GpuSeries[]) =>
  gpus.some((gpu) => gpu.in_job) ? gpus.filter((gpu) => gpu.in_job) : gpus;

/** Of more than 32 GPUs, the 8 busiest and the 8 least busy, as in the report's table. They keep their order. */
export function extremeGpus(gpus: GpuSeries[]): GpuSeries[] {
  if (gpus.length <= 32) return gpus;
  const load = ({ metrics }: GpuSeries) =>
    (metrics.sm_active_percent ?? metrics.utilization_percent)?.mean.reduce<number>(
      (sum, each) => sum + (each ?? 0),
      0,
    );
  const byLoad = gpus.map((gpu) => ({ gpu, load: load(gpu) ?? 0 })).sort((a, b) => a.load - b.load);
  const kept = new Set([...byLoad.slice(0, 8), ...byLoad.slice(-8)].map(({ gpu }) => gpu));
  return gpus.filter((gpu) => kept.has(gpu));
}

/** The first point at or after a moment, which is the one that stands for it. */
export function indexAt(seconds: readonly number[], moment: number): number {
  let [low, high] = [0, seconds.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((seconds[middle] ?? Infinity) < moment) low = middle + 1;
    else high = middle;
  }
  return low;
}

const isKnown = (value: number | null) => value !== null;
const mostProcesses = 12;

interface Growth {
  /** Metric ids. */
  metrics: readonly string[];
  /** What is older is dropped. */
  from: number;
  /** A longer silence before the sample is a gap. */
  silence: number;
}

/** The series with one more sample. A live page grows its plots so, and asks the server for nothing. */
export function appended(series: Series, sample: Snapshot, { metrics, from, silence }: Growth): Series {
  const last = series.seconds.at(-1) ?? sample.seconds - silence / 2;
  if (sample.seconds <= last) return series;
  const gap = sample.seconds - last > silence;
  // One point before `from` stays, so that the line reaches the plot's edge.
  const first = Math.max(indexAt(series.seconds, from) - 1, 0);
  const seconds = [...series.seconds.slice(first), ...(gap ? [(last + sample.seconds) / 2] : []), sample.seconds];

  const grown = (values: Values | undefined, value: number | null): Values =>
    (values?.slice(first) ?? new Array<number | null>(series.seconds.length - first).fill(null)).concat(
      gap ? [null, value] : [value],
    );

  const tracks = (old: Tracks | undefined, readings: Readings | undefined, names: readonly string[]) => {
    const result: Tracks = {};
    for (const name of names) {
      const [track, value] = [old?.[name], readings?.[name] ?? null];
      const mean = grown(track?.mean, value);
      if (mean.some(isKnown)) {
        result[name] = { mean, min: track?.min && grown(track.min, value), max: track?.max && grown(track.max, value) };
      }
    }
    return result;
  };

  const gpus = [...new Set([...series.gpus, ...sample.gpus].map((gpu) => gpu.index))].map((index): GpuSeries => {
    const old = series.gpus.find((gpu) => gpu.index === index);
    const now = sample.gpus.find((gpu) => gpu.index === index);
    const present = new Map(now?.processes?.map((process) => [process.pid, process]));
    const kept = (old?.processes ?? []).map(({ pid, name, memory_bytes }) => {
      const process = present.get(pid);
      present.delete(pid);
      return { pid, name: process?.name ?? name, memory_bytes: grown(memory_bytes, process?.memory_bytes ?? null) };
    });
    const come = [...present.values()].map(({ pid, name, memory_bytes }) => ({
      pid,
      name,
      memory_bytes: grown(undefined, memory_bytes),
    }));
    return {
      index,
      label: now?.label ?? old?.label,
      name: now?.name ?? old?.name ?? null,
      in_job: true,
      metrics: tracks(
        old?.metrics,
        now?.metrics,
        metrics.filter((id) => !id.includes(".")),
      ),
      processes: largest([...kept, ...come], mostProcesses),
    };
  });

  const hostNames = metrics.filter((id) => id.startsWith("host.")).map((id) => id.slice("host.".length));
  return {
    ...series,
    seconds,
    gpus,
    host: tracks(series.host, sample.host?.metrics, hostNames),
    events: series.events.filter((event) => event.seconds >= from),
  };
}

export function peakOf(values: Values): number {
  let peak = 0;
  for (const value of values) if (value !== null && value > peak) peak = value;
  return peak;
}

/** Those with the highest peaks, in the order that they had. */
export function largest(processes: ProcessTrack[], count: number): ProcessTrack[] {
  const known = processes.filter((process) => process.memory_bytes.some(isKnown));
  if (known.length <= count) return known;
  const ranked = known
    .map((process) => ({ process, peak: peakOf(process.memory_bytes) }))
    .sort((a, b) => b.peak - a.peak);
  const kept = new Set(ranked.slice(0, count).map(({ process }) => process));
  return known.filter((process) => kept.has(process));
}
