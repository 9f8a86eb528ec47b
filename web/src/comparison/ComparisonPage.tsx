import type { Document } from "../document/blocks.ts";
import { FileBar, Sheet } from "../document/Sheet.tsx";
import type { Meta } from "../model/meta.ts";
import { TimelineContext, useZoom } from "../plots/timeline.ts";
import type { RunData } from "../report/ReportPage.tsx";
import { ComparedPlots } from "./ComparedPlots.tsx";

export interface ComparisonData {
  meta: Meta;
  document: Document;
  before: RunData;
  after: RunData;
}

/** `compare --html`. */
export function ComparisonPage({ meta, document, before, after }: ComparisonData) {
  const reports = [before.report, after.report];
  const timeline = useZoom(meta, {
    from: Math.min(...reports.map((report) => report.from_seconds)),
    to: Math.max(...reports.map((report) => report.from_seconds + report.duration_seconds)),
  });
  return (
    <TimelineContext.Provider value={timeline}>
      <FileBar kind="Comparison" name={document.title.text ?? ""} />
      <Sheet document={document}>
        <ComparedPlots before={before} after={after} />
      </Sheet>
    </TimelineContext.Provider>
  );
}
