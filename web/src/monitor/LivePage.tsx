import { useState } from "preact/hooks";
import type { Diagnosis, ServedReport } from "../document/blocks.ts";
import { BackLink } from "../fleet/PartOfFleet.tsx";
import { joined } from "../model/format.ts";
import type { Snapshot } from "../model/machine.ts";
import { type Meta, useMeta } from "../model/meta.ts";
import type { Series } from "../model/series.ts";
import { metricsToFetch } from "../plots/specs.ts";
import { rangeText, TimelineContext, useZoom, withMargins } from "../plots/timeline.ts";
import { part } from "../server/api.ts";
import { ConnectionNotice, RefusalNotice } from "../server/Connection.tsx";
import { useDocument } from "../server/useDocument.ts";
import { useEvents } from "../server/useEvents.ts";
import { Button, Choice } from "../ui/controls.tsx";
import { Card, DialogButton, Empty, TopBar } from "../ui/layout.tsx";
import { Prose } from "../ui/text.tsx";
import { DoctorChecks } from "./Doctor.tsx";
import { Monitor, useChoices } from "./Monitor.tsx";
import { useLiveSeries } from "./useLiveSeries.ts";
import { useSamples } from "./useSamples.ts";

const windows = [
  [60, "60 s"],
  [300, "5 min"],
  [900, "15 min"],
  [3600, "1 h"],
] as const;
const keptSeconds = 3600;

function NoGpu({ snapshot }: { snapshot: Snapshot | undefined }) {
  const failure = snapshot?.failure;
  if (!failure)
    return (
      <main class="sheet stack narrow">
        <Empty>Waiting for the driver…</Empty>
      </main>
    );
  if (part)
    return (
      <main class="sheet stack narrow">
        <RefusalNotice refusal={failure} />
      </main>
    );
  return (
    <main class="sheet stack narrow">
      <div class="heading stack">
        <h1>No GPU was found</h1>
        <p class="lead">
          <Prose text={`${failure.error} ${failure.remedy ?? ""}`} />
        </p>
        <p class="muted">
          The monitor starts here as soon as the driver shows one. To look around without a GPU, run{" "}
          <code>gpuscope serve demo:analysis</code>.
        </p>
      </div>
      <Card title="Not seeing a GPU?">
        <DoctorChecks />
      </Card>
    </main>
  );
}

export function LivePage({ onReplaced }: { onReplaced: (meta: Meta) => void }) {
  const meta = useMeta();
  const [samples, takeSample] = useSamples();
  const sample = samples.at(-1);
  const [latest, setLatest] = useState<Diagnosis>();
  const [window, setWindow] = useState<number>(60);
  const gpus = sample?.gpus ?? [];
  const choices = useChoices(gpus, [], false);
  const unwatched = choices.watch.unwatched.join() || undefined;
  const { status, openings } = useEvents(
    meta,
    { window, unwatched },
    { sample: takeSample, diagnosis: setLatest, replaced: onReplaced },
  );

  // Samples do not carry events, but a GPU that had one is in another state, and that makes the page ask.
  const states = gpus
    .map((gpu) => [gpu.status, ...gpu.notices.filter(({ id }) => id === "xid").map(({ text }) => text)])
    .join();
  const metrics = metricsToFetch(choices.chosen);
  const recent = useLiveSeries(meta, samples, metrics, window, `${openings} ${states}`);

  const now = sample?.seconds ?? meta.end_seconds;
  const timeline = useZoom(meta, { from: Math.max(meta.first_seconds, now - keptSeconds), to: now }, window);
  const { range, zoomed } = timeline;
  // The window reaches back to before the server's start, until the server has run for as long.
  const beforeStart = zoomed && range.to <= meta.first_seconds;
  const held = zoomed && !beforeStart ? { from: Math.max(range.from, meta.first_seconds), to: range.to } : null;
  const past = useDocument<Series>("series", held && { ...withMargins(meta, held), metrics: metrics.join() }, openings);
  const report = useDocument<ServedReport>("report", held && { ...held, document: 1 }, openings);
  const diagnosis = zoomed
    ? { ...report, document: report.loading ? (report.document ?? latest) : report.document }
    : { document: latest, refusal: undefined, loading: false };

  const follow = (seconds = window) => {
    setWindow(seconds);
    timeline.reset();
  };
  const controls = (
    <>
      <Choice label="Window" options={windows} value={zoomed ? undefined : window} onChange={follow} />
      {zoomed ? (
        <Button kind="primary" icon="play" onClick={() => follow()}>
          Resume
        </Button>
      ) : (
        <Button icon="pause" onClick={() => timeline.zoomTo(range)}>
          Pause
        </Button>
      )}
    </>
  );
  const versions = joined(
    sample?.driver_version && `driver ${sample.driver_version}`,
    sample?.cuda_version && `CUDA ${sample.cuda_version}`,
  );
  return (
    <TimelineContext.Provider value={{ ...timeline, moment: zoomed ? undefined : (recent.seconds.at(-1) ?? now) }}>
      <TopBar name={meta.name} note={versions}>
        {part && <BackLink label="All hosts" />}
        <span class={`status row ${status === "open" ? "good" : "off"}`} role="status">
          {status === "open" ? "Live" : "Offline"}
        </span>
      </TopBar>
      <ConnectionNotice status={status} />
      {sample?.failure && gpus.length > 0 && (
        <div class="banner">
          <RefusalNotice refusal={sample.failure} />
        </div>
      )}
      {gpus.length === 0 ? (
        <NoGpu snapshot={sample} />
      ) : (
        <Monitor
          choices={choices}
          snapshot={{ document: sample }}
          series={{ ...past, document: past.document ?? recent }}
          diagnosis={diagnosis}
          noReadings={beforeStart}
          isPresent={!zoomed}
          report={report.document}
          period={
            zoomed ? rangeText(timeline.clock, range) : `last ${new Map<number, string>(windows).get(window) ?? ""}`
          }
          moment={zoomed ? "now" : undefined}
          infoVersion={`${states} ${now < 10 ? Math.floor(now) : Math.floor(now / 30) * 30}`}
          deviceControls={
            <DialogButton kind="link" label="Not seeing a GPU?">
              <DoctorChecks />
            </DialogButton>
          }
          plotControls={controls}
        />
      )}
    </TimelineContext.Provider>
  );
}
