import { useMemo } from "preact/hooks";
import { jobGpus } from "../model/series.ts";
import { PlotGroup } from "../plots/PlotGroup.tsx";
import { gpuPlots, hostPlots, loadAndMemory, overlaidPlots, type PlotSpec } from "../plots/specs.ts";
import { PlotsCard } from "../plots/tools.tsx";
import type { RunData } from "../report/ReportPage.tsx";

function plotsOf({ meta, series }: RunData): PlotSpec[] {
  const chosen = [...loadAndMemory, "power_watts", meta.has_job ? "job.cpu_percent" : "host.cpu_percent"];
  const gpus = jobGpus(series.gpus);
  return [
    ...(gpus.length > 1
      ? overlaidPlots(meta, chosen, series, gpus)
      : gpus.flatMap((gpu) => gpuPlots(meta, chosen, series, gpu, false))),
    ...hostPlots(meta, chosen, series),
  ].filter((plot) => plot.lines.length > 0);
}

/** The two runs on the same scales, so that what looks shorter or higher is. */
export function ComparedPlots({ before, after }: { before: RunData; after: RunData }) {
  const sides = useMemo(() => {
    const both = [
      { owner: "BEFORE", steps: before.series.steps, events: before.series.events, plots: plotsOf(before) },
      { owner: "AFTER", steps: after.series.steps, events: after.series.events, plots: plotsOf(after) },
    ];
    const topOf = (key: string) =>
      Math.max(...both.flatMap(({ plots }) => plots.filter((plot) => plot.key === key).map(({ top }) => top)));
    return both.map((side) => ({ ...side, plots: side.plots.map((plot) => ({ ...plot, top: topOf(plot.key) })) }));
  }, [before, after]);
  return (
    <PlotsCard note="both on the same scales">
      <div class="pair">
        {sides.map((side) => (
          <PlotGroup key={side.owner} {...side} heading={side.owner} height={84} />
        ))}
      </div>
    </PlotsCard>
  );
}
