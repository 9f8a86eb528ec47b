// Turns readings into plots. The binary says which metrics share one, in `meta.panels`.

import { bytes, capitalised, gpuLabel, shortName, tidy, type Unit } from "../model/format.ts";
import { type Meta, type Metric, metricId, type Panel, type Scope } from "../model/meta.ts";
import { type GpuSeries, largest, peakOf, type Series, type Track, type Tracks, type Values } from "../model/series.ts";
import { topFor } from "./ticks.ts";

export interface Line {
  label: string;
  values: Values;
  /** Where points are thinned, the least and the most within each. */
  spread?: [Values, Values];
  /** A `layer` lies on the layers before it. */
  shape: "line" | "area" | "layer" | "limit";
  /** An index into the palette, or "grey". */
  colour: number | "grey";
  /** Which dashes or which hatching tell it from its neighbours without colour. */
  texture: number;
}

export interface PlotSpec {
  /** The id of its first metric. */
  key: string;
  /** Whose it is, among the plots of several GPUs. */
  gpu?: number;
  limit?: string | null;
  title: string;
  note?: string;
  help: string;
  unit: Unit;
  seconds: number[];
  lines: Line[];
  top: number;
}

/** From a panel's colours to the palette. */
const colours: Partial<Record<string, number>> = { utilization: 0, power: 1, memory: 2, sm: 4, temperature: 5 };
const hostColour = 3;
const mostLayers = 5;

export const loadAndMemory = ["utilization_percent", "sm_active_percent", "memory_used_bytes"];

/** The chosen metrics, with those needed for scales, for what MIG hides, and for the defaults of few or many GPUs. */
export function metricsToFetch(chosen: readonly string[]): string[] {
  const needed = [
    "memory_total_bytes",
    "slice_memory_used_bytes",
    "slice_memory_total_bytes",
    "power_watts",
    "power_limit_watts",
    "host.memory_used_bytes",
  ];
  return [...new Set([...chosen, ...needed])].sort();
}

function lineOf(metric: Metric, track: Track, style: Pick<Line, "shape" | "colour" | "texture">): Line {
  const line = { label: metric.label, ...style };
  if (metric.kind === "level") return { ...line, values: track.max ?? track.mean };
  const spread =
    (track.min ?? track.max) ? ([track.min ?? track.mean, track.max ?? track.mean] as [Values, Values]) : undefined;
  return { ...line, values: track.mean, spread };
}

const peakOfLines = (lines: Line[]) => Math.max(0, ...lines.map((line) => peakOf(line.spread?.[1] ?? line.values)));

/** The panels that have a chosen metric of this scope, each with those metrics. Any other metric gets its own. */
function grouped(meta: Meta, scope: Scope, chosen: readonly string[]) {
  const plots = new Map<string, { panel?: Panel; curves: { metric: Metric; colour: number; isArea: boolean }[] }>();
  for (const metric of meta.metrics[scope].filter(({ name }) => chosen.includes(metricId(scope, name)))) {
    const isIts = (curve: Panel["curves"][number]) => curve.scope === scope && curve.metric === metric.name;
    const panel = meta.panels.find(({ curves }) => curves.some(isIts));
    const curve = panel?.curves.find(isIts);
    const title = panel?.title ?? metric.label;
    const own = { metric, colour: colours[curve?.colour ?? ""] ?? 0, isArea: curve?.is_area ?? false };
    plots.set(title, { panel, curves: [...(plots.get(title)?.curves ?? []), own] });
  }
  return plots;
}

function plotsOf(meta: Meta, scope: Scope, chosen: readonly string[], seconds: number[], tracks: Tracks): PlotSpec[] {
  return [...grouped(meta, scope, chosen)].flatMap(([title, { panel, curves }]) => {
    const first = curves[0]?.metric;
    if (!first) return [];
    const known = curves.flatMap((curve) => {
      const track = tracks[curve.metric.name];
      return track ? [{ ...curve, track }] : [];
    });
    const lines = known.map(({ metric, track, colour, isArea }, index) => {
      const alone = known.length === 1;
      // Zero degrees is no natural floor, so an area under a temperature would mean nothing.
      const filled = alone ? metric.unit !== "celsius" : isArea;
      return lineOf(metric, track, {
        shape: filled ? "area" : "line",
        colour: alone && scope !== "gpu" ? hostColour : colour,
        texture: filled ? 0 : index,
      });
    });
    return {
      key: metricId(scope, first.name),
      limit: panel?.limit,
      title,
      help: curves.map(({ metric }) => `${metric.label}: ${metric.help}`).join("\n"),
      unit: first.unit,
      seconds,
      lines,
      top: topFor(peakOfLines(lines), first.unit),
    };
  });
}

function withProcesses(plot: PlotSpec, gpu: GpuSeries, toCapacity: boolean): PlotSpec {
  const layers = largest(gpu.processes, mostLayers).map((process, index): Line => ({
    label: process.name ? `${tidy(process.name, 24)} ${process.pid}` : `PID ${process.pid}`,
    values: process.memory_bytes,
    shape: "layer",
    colour: [2, 3, 1, 4, 6][index] ?? 0,
    texture: index,
  }));
  const used = plot.lines.map((line): Line => ({
    ...line,
    label: "Used",
    colour: layers.length > 0 ? "grey" : line.colour,
  }));
  const lines = [...used, ...layers];
  const capacity = peakOf((gpu.metrics[plot.limit ?? ""] ?? gpu.metrics.slice_memory_total_bytes)?.mean ?? []);
  const fit = topFor(peakOfLines(lines), "bytes");
  if (capacity === 0) return { ...plot, lines, top: fit };
  return toCapacity || fit >= capacity
    ? { ...plot, lines, top: capacity }
    : { ...plot, lines, top: fit, note: `of ${bytes(capacity)}` };
}

function withLimit(plot: PlotSpec, limit: Track | undefined): PlotSpec {
  if (!limit || plot.lines.length === 0) return plot;
  const lines: Line[] = [
    ...plot.lines,
    { label: "Limit", values: limit.mean, shape: "limit", colour: "grey", texture: 1 },
  ];
  return { ...plot, lines, top: topFor(peakOfLines(lines), plot.unit) };
}

/** `toCapacity` scales memory to the card's size, so that plots of several GPUs can be compared. */
export function gpuPlots(
  meta: Meta,
  chosen: readonly string[],
  series: Series,
  gpu: GpuSeries,
  toCapacity: boolean,
): PlotSpec[] {
  // Under MIG the driver tells no load, and power is the best sign of it.
  const mig = gpu.metrics.slice_memory_used_bytes !== undefined && !gpu.metrics.utilization_percent;
  const ids =
    mig && chosen.includes("utilization_percent")
      ? [...chosen.filter((id) => id !== "utilization_percent" && id !== "sm_active_percent"), "power_watts"]
      : chosen;
  const tracks = { memory_used_bytes: gpu.metrics.slice_memory_used_bytes, ...gpu.metrics };
  return plotsOf(meta, "gpu", ids, series.seconds, tracks).map((plot) => {
    if (plot.key === "memory_used_bytes") return withProcesses(plot, gpu, toCapacity);
    return withLimit(plot, gpu.metrics[plot.limit ?? ""]);
  });
}

/** The job's plots, and then the host's. */
export function hostPlots(meta: Meta, chosen: readonly string[], series: Series): PlotSpec[] {
  return (meta.has_job ? (["job", "host"] as const) : (["host"] as const)).flatMap((scope) =>
    plotsOf(meta, scope, chosen, series.seconds, series[scope]).map((plot) => ({
      ...plot,
      title: `${capitalised(scope)} ${plot.title.replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase())}`,
      note: plot.key === "job.cpu_percent" ? "100% is one core" : undefined,
    })),
  );
}

/** A plot for each metric with a line for each GPU, in which one that differs stands out. */
export function overlaidPlots(meta: Meta, chosen: readonly string[], series: Series, gpus: GpuSeries[]): PlotSpec[] {
  return meta.metrics.gpu
    .filter(({ name }) => chosen.includes(name))
    .map((metric) => {
      const lines = gpus.flatMap((gpu, index) => {
        const track = gpu.metrics[metric.name];
        if (!track) return [];
        // Spreads would hide each other, so the line itself keeps the peaks.
        const values = track.max ?? track.mean;
        const label = `GPU ${gpuLabel(gpu)}`;
        return { label, values, shape: "line", colour: index % 8, texture: index + (index >> 3) } satisfies Line;
      });
      const { name: key, label: title, help, unit } = metric;
      const note = series.thinned ? "peaks" : undefined;
      return { key, title, note, help, unit, seconds: series.seconds, lines, top: topFor(peakOfLines(lines), unit) };
    });
}

export const gpuTitle = (gpu: { index: number; label?: string; name: string | null }) =>
  `GPU ${gpuLabel(gpu)} · ${tidy(shortName(gpu.name), 60)}`;
