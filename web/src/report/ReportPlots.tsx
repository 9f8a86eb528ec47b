import { useMemo } from "preact/hooks";
import { gpuLabel, joined } from "../model/format.ts";
import { type Meta, type Scope, useMeta } from "../model/meta.ts";
import type { Phase } from "../model/report.ts";
import { type Band, jobGpus, type Series } from "../model/series.ts";
import { PlotGroup } from "../plots/PlotGroup.tsx";
import { gpuPlots, gpuTitle, hostPlots, loadAndMemory, overlaidPlots, type PlotSpec } from "../plots/specs.ts";
import { plotsId, rangeText, useTimeline } from "../plots/timeline.ts";
import { MetricPicker, PlotKeys, WholeRunButton, ZoomButtons } from "../plots/tools.tsx";
import { Card, Empty } from "../ui/layout.tsx";

export const reportMetrics = (meta: Meta) => [
  ...loadAndMemory,
  "temperature_celsius",
  "power_watts",
  ...(meta.has_job
    ? [
        "job.cpu_percent",
        "job.host_memory_bytes",
        "job.read_bytes_per_second",
        "job.write_bytes_per_second",
        "host.cpu_percent",
      ]
    : ["host.cpu_percent", "host.memory_used_bytes"]),
];

export interface ReportPlotsProps {
  series: Series;
  chosen: readonly string[];
  setChosen: (chosen: string[]) => void;
  offered: (scope: Scope, name: string) => boolean;
}

const bandOf = ({ name, start_seconds, duration_seconds }: Phase): Band => ({
  name,
  depth: 0,
  start_seconds,
  end_seconds: start_seconds + duration_seconds,
});

const isLoad = (id: string) => id === "utilization_percent" || id === "sm_active_percent";
const hasLines = (plot: PlotSpec) => plot.lines.length > 0;

/** One GPU has all its plots. Several each have a strip for their load, and share the others. */
function plotsOf(meta: Meta, series: Series, chosen: readonly string[], only: number | undefined) {
  const gpus = only === undefined ? jobGpus(series.gpus) : series.gpus.filter(({ index }) => index === only);
  const host = [...hostPlots(meta, "job", chosen, series), ...hostPlots(meta, "host", chosen, series)];
  if (gpus.length <= 1) {
    const own = gpus.flatMap((gpu) => gpuPlots(meta, chosen, series, gpu, false));
    return { shown: gpus, strips: [], rest: [...own, ...host].filter(hasLines) };
  }
  const strips = gpus.flatMap((gpu) =>
    gpuPlots(meta, chosen.filter(isLoad), series, gpu, false).map((plot) => ({
      ...plot,
      key: `${plot.key} ${gpu.index}`,
      gpu: gpu.index,
      title: `GPU ${gpuLabel(gpu)} ${plot.title.toLowerCase()}`,
    })),
  );
  const shared = overlaidPlots(
    meta,
    chosen.filter((id) => !isLoad(id)),
    series,
    gpus,
  );
  return { shown: gpus, strips, rest: [...shared, ...host].filter(hasLines) };
}

export function ReportPlots({
  series,
  chosen,
  setChosen,
  offered,
  phases,
  only,
}: ReportPlotsProps & { phases: Phase[]; only: number | undefined }) {
  const meta = useMeta();
  const { zoomed, clock, range, showGpu } = useTimeline();
  const { shown, strips, rest } = useMemo(() => plotsOf(meta, series, chosen, only), [meta, series, chosen, only]);
  const steps = phases.length > 1 ? phases.map(bandOf) : series.steps;
  const note = joined(shown.length === 1 && shown[0] && gpuTitle(shown[0]), zoomed && rangeText(clock, range));
  const actions = (
    <>
      {series.gpus.length > 1 && (
        <select
          aria-label="GPUs to plot"
          value={only ?? ""}
          onChange={({ currentTarget: { value } }) => showGpu?.(value ? Number(value) : undefined)}
        >
          <option value="">{meta.has_job ? "The job’s GPUs" : "All GPUs"}</option>
          {series.gpus.map((gpu) => (
            <option key={gpu.index} value={gpu.index}>
              GPU {gpuLabel(gpu)}
            </option>
          ))}
        </select>
      )}
      <WholeRunButton />
      <ZoomButtons />
      <MetricPicker chosen={chosen} onChange={setChosen} offered={offered} />
    </>
  );
  return (
    <Card title="Timeline" class="long" id={plotsId} note={note} actions={actions}>
      <PlotGroup plots={strips} steps={steps} events={series.events} height={44} />
      <PlotGroup
        plots={rest}
        steps={steps}
        events={
          strips.length > 0 ? [] : series.events.filter((event) => shown.some(({ index }) => index === event.gpu))
        }
        lanes={strips.length === 0}
        height={84}
      />
      {strips.length + rest.length === 0 && <Empty>There are no readings to plot.</Empty>}
      <PlotKeys />
    </Card>
  );
}
