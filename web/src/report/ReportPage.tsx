import { useState } from "preact/hooks";
import type { Document } from "../document/blocks.ts";
import { FileBar, Sheet } from "../document/Sheet.tsx";
import type { Meta, Scope } from "../model/meta.ts";
import type { Report } from "../model/report.ts";
import type { Series } from "../model/series.ts";
import { TimelineContext, useTimeline, useZoom } from "../plots/timeline.ts";
import { type ReportPlotsProps, reportMetrics, ReportPlots } from "./ReportPlots.tsx";

export interface RunData {
  meta: Meta;
  report: Report;
  series: Series;
}

export type ReportData = RunData & { document: Document };

export function ReportSheet({ document, ...plots }: { document: Document } & ReportPlotsProps) {
  const [only, setOnly] = useState<number>();
  return (
    <TimelineContext.Provider value={{ ...useTimeline(), showGpu: setOnly }}>
      <Sheet document={document}>
        <ReportPlots {...plots} only={only} />
      </Sheet>
    </TimelineContext.Provider>
  );
}

/** `report --html`. */
export function ReportPage({ meta, ...data }: ReportData) {
  const { report, series } = data;
  const timeline = useZoom(meta, { from: report.from_seconds, to: report.from_seconds + report.duration_seconds });
  const [chosen, setChosen] = useState<readonly string[]>(reportMetrics(meta));
  const offered = (scope: Scope, name: string) =>
    scope === "gpu" ? series.gpus.some((gpu) => name in gpu.metrics) : name in series[scope];
  return (
    <TimelineContext.Provider value={timeline}>
      <FileBar kind="Report" name={meta.name} />
      <ReportSheet {...data} chosen={chosen} setChosen={setChosen} offered={offered} />
    </TimelineContext.Provider>
  );
}
