import { useLayoutEffect, useState } from "preact/hooks";
import type { ServedReport } from "../document/blocks.ts";
import { PrintButton } from "../document/Sheet.tsx";
import { BackLink } from "../fleet/PartOfFleet.tsx";
import { FlameCard } from "../lines/FlameCard.tsx";
import { Sources } from "../lines/Sources.tsx";
import type { Snapshot } from "../model/machine.ts";
import { type Meta, useMeta } from "../model/meta.ts";
import { clamp } from "../model/range.ts";
import type { Report } from "../model/report.ts";
import { noSeries, type Series } from "../model/series.ts";
import { metricsToFetch } from "../plots/specs.ts";
import { rangeText, TimelineContext, useZoom, withMargins } from "../plots/timeline.ts";
import { WholeRunButton } from "../plots/tools.tsx";
import { ReportSheet } from "../report/ReportPage.tsx";
import { reportMetrics } from "../report/ReportPlots.tsx";
import { part as ofFleet } from "../server/api.ts";
import { ConnectionNotice, RefusalNotice } from "../server/Connection.tsx";
import { useDocument } from "../server/useDocument.ts";
import { useEvents } from "../server/useEvents.ts";
import { Choice } from "../ui/controls.tsx";
import { Empty, TopBar } from "../ui/layout.tsx";
import { Monitor, useChoices } from "./Monitor.tsx";

const views = [
  ["monitor", "Monitor"],
  ["report", "Report"],
] as const;

/** The end of a job shows nothing, so a finished recording opens where its memory was fullest. */
function fullestMoment(report: Report | undefined): number | undefined {
  return report?.gpus.find((gpu) => gpu.in_job && gpu.memory.peak_bytes)?.memory.fullest?.seconds;
}

export function RecordingPage({ onReplaced }: { onReplaced: (meta: Meta) => void }) {
  const meta = useMeta();
  const [{ end_seconds: end, complete, revision }, setGrown] = useState({
    end_seconds: meta.end_seconds,
    complete: meta.complete,
    revision: 1,
  });
  const [view, setView] = useState<"monitor" | "report">("monitor");
  const [picked, pick] = useState<number>();
  const [reportChosen, setReportChosen] = useState<readonly string[]>(reportMetrics(meta));
  const [outages, setOutages] = useState(0);
  const { status } = useEvents(
    meta,
    {},
    {
      grown(grown) {
        setGrown(grown);
        // It is also the first event after an outage, in which requests may have failed.
        if ([whole, part, series, snapshot].some((each) => each.refusal)) setOutages(outages + 1);
      },
      replaced: onReplaced,
    },
  );
  // What a range shows does not change when the recording grows, but it may when the file is opened again.
  const rangeVersion = `${revision} ${outages}`;
  const version = `${end} ${complete} ${rangeVersion}`;

  const timeline = useZoom(meta, { from: meta.first_seconds, to: end });
  const { range, zoomed, clock } = timeline;
  // A long recording's report takes the server far longer than its plots, so it waits until they have come.
  const [plotted, setPlotted] = useState<{ index: number; in_job: boolean }[]>();
  const whole = useDocument<ServedReport>("report", plotted ? { document: 1 } : null, version);
  const part = useDocument<ServedReport>(
    "report",
    zoomed && (view === "monitor" || whole.document?.profile) ? { ...range, document: 1 } : null,
    rangeVersion,
  );
  const report = zoomed
    ? { ...part, document: part.loading ? (part.document ?? whole.document) : part.document }
    : whole;

  const wanted = picked ?? (complete && (meta.has_job || !ofFleet) ? fullestMoment(whole.document) : undefined) ?? end;
  const moment = clamp(wanted, range.from, range.to);
  const snapshot = useDocument<Snapshot>("snapshot", { at: moment < end ? moment + 0.001 : undefined }, version);

  const gpus = whole.document?.gpus.map(({ number, in_job }) => ({ index: number, in_job })) ?? plotted ?? [];
  const outside = gpus.some((gpu) => gpu.in_job) ? gpus.filter((gpu) => !gpu.in_job).map(({ index }) => index) : [];
  const choices = useChoices(gpus, outside, meta.has_job);

  const metrics = metricsToFetch(view === "report" ? reportChosen : choices.chosen).join();
  const series = useDocument<Series>(
    "series",
    { ...(zoomed ? withMargins(meta, range) : {}), metrics },
    zoomed ? rangeVersion : version,
  );

  useLayoutEffect(() => {
    if (!plotted && !series.loading)
      setPlotted(series.document?.gpus.map(({ index, in_job }) => ({ index, in_job })) ?? []);
  }, [series.loading]);

  const momentText = `at ${clock.text(moment, Math.max((range.to - range.from) / 200, meta.interval_seconds))}`;
  const slider = (
    <label class="slider row">
      <input
        type="range"
        aria-label="Moment"
        aria-valuetext={momentText}
        min={range.from}
        max={range.to}
        step="any"
        value={moment}
        onInput={({ currentTarget: { valueAsNumber: at } }) => pick(at >= end - 0.001 ? Infinity : at)}
      />
      <span class="note">{momentText}</span>
    </label>
  );
  const period = zoomed ? rangeText(clock, range) : "whole run";
  const flames = whole.document?.profile && (
    <FlameCard profile={report.document?.profile} period={period} loading={report.loading} />
  );
  const state =
    status !== "open" ? "Offline" : ofFleet ? "From Prometheus" : complete ? "Finished" : "Unfinished recording";
  return (
    <TimelineContext.Provider value={view === "monitor" ? { ...timeline, moment, pick } : timeline}>
      <TopBar name={meta.name} state={state}>
        {ofFleet && <BackLink label="Fleet" />}
        {view === "report" && <PrintButton />}
        <Choice label="View" options={views} value={view} onChange={setView} />
      </TopBar>
      <ConnectionNotice status={status} />
      {view === "monitor" ? (
        <Sources profile={report.document?.profile} period={period}>
          <Monitor
            choices={choices}
            snapshot={snapshot}
            series={series}
            diagnosis={report}
            report={report.document}
            period={period}
            moment={momentText}
            infoVersion={rangeVersion}
            deviceControls={slider}
            plotControls={<WholeRunButton />}
            flames={flames}
          />
        </Sources>
      ) : whole.document ? (
        <ReportSheet
          document={whole.document.document}
          profile={whole.document.profile}
          flames={flames}
          report={whole.document}
          series={series.document ?? noSeries}
          chosen={reportChosen}
          setChosen={setReportChosen}
        />
      ) : (
        <main class="sheet stack">
          {whole.refusal ? <RefusalNotice refusal={whole.refusal} /> : <Empty>Reading the recording…</Empty>}
        </main>
      )}
    </TimelineContext.Provider>
  );
}
