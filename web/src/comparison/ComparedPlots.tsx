import { useMemo } from "preact/hooks";
import { jobGpus } from "../model/series.ts";
import { PlotGroup } from "../plots/PlotGroup.tsx";
import { gpuPlots, hostPlots, loadAndMemory, overlaidPlots, type PlotSpec } from "../plots/specs.ts";
import { plotsId } from "../plots/timeline.ts";
import { PlotKeys, WholeRunButton, ZoomButtons } from "../plots/tools.tsx";
import type { RunData } from "../report/ReportPage.tsx";
import { Card } from "../ui/layout.tsx";

function plotsOf({ meta, series }: RunData): PlotSpec[] {
  const chosen = [...loadAndMemory, "power_watts", meta.has_job ? "job.cpu_percent" : "host.cpu_percent"];
  const gpus = jobGpus(series.gpus);
  return [
    ...(gpus.length > 1
      ? overlaidPlots(meta, chosen, series, gpus)
      : gpus.flatMap((gpu) => gpuPlots(meta, chosen, series, gpu, false))),
    ...hostPlots(meta, "job", chosen, series),
    ...hostPlots(meta, "host", chosen, series),
  ].filter((plot) => plot.lines.length > 0);
}

/** The two runs on the same scales, so that what looks shorter or higher is. */
export function ComparedPlots({ before, after }: { before: RunData; after: RunData }) {
  const sides = useMemo(() => {
    const both = [
      { title: "BEFORE", series: before.series, plots: plotsOf(before) },
      { title: "AFTER", series: after.series, plots: plotsOf(after) },
    ];
    const topOf = (key: string) =>
      Math.max(...both.flatMap(({ plots }) => plots.filter((plot) => plot.key === key).map(({ top }) => top)));
    return both.map((side) => ({ ...side, plots: side.plots.map((plot) => ({ ...plot, top: topOf(plot.key) })) }));
  }, [before, after]);
  return (
    <Card
      title="Timeline"
      class="long"
      id={plotsId}
      note="both on the same scales"
      actions={
        <>
          <WholeRunButton />
          <ZoomButtons />
        </>
      }
    >
      <div class="pair">
        {sides.map(({ title, series, plots }) => (
          <PlotGroup
            key={title}
            owner={title}
            heading={title}
            plots={plots}
            steps={series.steps}
            events={series.events}
            height={84}
          />
        ))}
      </div>
      <PlotKeys />
    </Card>
  );
}
