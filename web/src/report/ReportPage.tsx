import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Document } from "../document/blocks.ts";
import { FileBar, Sheet } from "../document/Sheet.tsx";
import { FlameCard } from "../lines/FlameCard.tsx";
import type { Profile } from "../lines/profile.ts";
import { Sources } from "../lines/Sources.tsx";
import type { Meta, Scope } from "../model/meta.ts";
import type { Report } from "../model/report.ts";
import type { Series } from "../model/series.ts";
import { rangeText, TimelineContext, useTimeline, useZoom } from "../plots/timeline.ts";
import { type ReportPlotsProps, reportMetrics, ReportPlots } from "./ReportPlots.tsx";

export interface RunData {
  meta: Meta;
  report: Report;
  series: Series;
}

export type ReportData = RunData & { document: Document; profile: Profile | null };

type SheetProps = Pick<ReportData, "document" | "profile"> & ReportPlotsProps & { flames: ComponentChildren };

export function ReportSheet({ document, profile, flames, ...plots }: SheetProps) {
  const [only, setOnly] = useState<number>();
  const timeline = useTimeline();
  return (
    <TimelineContext.Provider value={{ ...timeline, showGpu: setOnly }}>
      <Sources profile={profile} period={rangeText(timeline.clock, timeline.bounds)}>
        <Sheet document={document} flames={flames}>
          <ReportPlots {...plots} only={only} />
        </Sheet>
      </Sources>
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
  const flames = <FlameCard profile={data.profile} period={rangeText(timeline.clock, timeline.bounds)} />;
  return (
    <TimelineContext.Provider value={timeline}>
      <FileBar kind="Report" name={meta.name} />
      <ReportSheet {...data} chosen={chosen} setChosen={setChosen} offered={offered} flames={flames} />
    </TimelineContext.Provider>
  );
}
