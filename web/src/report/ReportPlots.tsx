import { useMemo } from "preact/hooks";
import { gpuLabel, joined } from "../model/format.ts";
import { type Meta, useMeta } from "../model/meta.ts";
import type { Phase, Report } from "../model/report.ts";
import { type Band, extremeGpus, jobGpus, type Series } from "../model/series.ts";
import { PlotGroup } from "../plots/PlotGroup.tsx";
import { gpuPlots, gpuTitle, hostPlots, loadAndMemory, overlaidPlots, type PlotSpec } from "../plots/specs.ts";
import { rangeText, useTimeline } from "../plots/timeline.ts";
import { MetricPicker, type PickerProps, PlotsCard, WholeRunButton } from "../plots/tools.tsx";
import { Empty } from "../ui/layout.tsx";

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

export type ReportPlotsProps = PickerProps & { series: Series; report: Report };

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
  const gpus =
    only === undefined ? extremeGpus(jobGpus(series.gpus)) : series.gpus.filter(({ index }) => index === only);
  const host = hostPlots(meta, chosen, series);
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
  const others = chosen.filter((id) => !isLoad(id));
  return { shown: gpus, strips, rest: [...overlaidPlots(meta, others, series, gpus), ...host].filter(hasLines) };
}

export function ReportPlots({ series, report: { phases }, only, ...picker }: ReportPlotsProps & { only?: number }) {
  const { chosen } = picker;
  const meta = useMeta();
  const { zoomed, clock, range, showGpu } = useTimeline();
  const { shown, strips, rest } = useMemo(() => plotsOf(meta, series, chosen, only), [meta, series, chosen, only]);
  const steps = phases.length > 1 ? phases.map(bandOf) : series.steps;
  const events = series.events.filter((event) => shown.some(({ index }) => index === event.gpu));
  const note = joined(
    shown.length === 1 && shown[0] && gpuTitle(shown[0]),
    only === undefined && shown.length < jobGpus(series.gpus).length && "the busiest and the least busy GPUs",
    zoomed && rangeText(clock, range),
  );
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
    </>
  );
  return (
    <PlotsCard note={note} before={actions} after={<MetricPicker {...picker} />}>
      <PlotGroup plots={strips} steps={steps} events={series.events} height={44} />
      <PlotGroup
        plots={rest}
        steps={steps}
        events={strips.length > 0 ? [] : events}
        lanes={strips.length === 0}
        height={84}
      />
      {strips.length + rest.length === 0 && <Empty>There are no readings to plot.</Empty>}
    </PlotsCard>
  );
}
