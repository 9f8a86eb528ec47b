import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import type { Diagnosis } from "../document/blocks.ts";
import { Holders } from "../fleet/PartOfFleet.tsx";
import { bytes, gpuLabel, joined, percent } from "../model/format.ts";
import type { Gpu, Snapshot } from "../model/machine.ts";
import { useMeta } from "../model/meta.ts";
import type { Report } from "../model/report.ts";
import type { Series } from "../model/series.ts";
import { loadAndMemory } from "../plots/specs.ts";
import type { PickerProps } from "../plots/tools.tsx";
import { TimelineContext, useTimeline } from "../plots/timeline.ts";
import { part, savedUnwatched, saveUnwatched } from "../server/api.ts";
import { RefusalNotice } from "../server/Connection.tsx";
import type { Fetched } from "../server/useDocument.ts";
import { Button } from "../ui/controls.tsx";
import { Card, Empty } from "../ui/layout.tsx";
import { useSize } from "../ui/useSize.ts";
import { Activity } from "./Activity.tsx";
import { DeviceTable, type Watch } from "./Devices.tsx";
import { DiagnosisCard } from "./DiagnosisCard.tsx";
import { Processes } from "./Processes.tsx";
import { Properties } from "./Properties.tsx";
import { StatisticsCard } from "./Statistics.tsx";

export type Choices = PickerProps & { watch: Watch };

/** What the reader has chosen. Until then, the GPUs in `outside` are not watched, and few GPUs get more plots. */
export function useChoices(gpus: readonly { index: number }[], outside: readonly number[], hasJob: boolean): Choices {
  const [ticked, setTicked] = useState(savedUnwatched);
  const setUnwatched = (indices: number[]) => {
    saveUnwatched(indices);
    setTicked(indices);
  };
  const [clicked, select] = useState<number | null>(null);
  const [picked, setChosen] = useState<string[] | null>(null);
  const unwatched = ticked ?? outside;
  const watched = gpus.filter(({ index }) => !unwatched.includes(index));
  const usual = [
    ...loadAndMemory,
    watched.length > 1 ? "host.memory_used_bytes" : "power_watts",
    hasJob ? "job.cpu_percent" : "host.cpu_percent",
  ];
  const selected = clicked ?? watched[0]?.index ?? gpus[0]?.index ?? 0;
  return { watch: { unwatched, setUnwatched, selected, select }, chosen: picked ?? usual, setChosen };
}

/** What its panels draw on. */
export interface MonitorProps {
  choices: Choices;
  snapshot: Partial<Fetched<Snapshot>>;
  series: Fetched<Series>;
  diagnosis: Fetched<Diagnosis>;
  /** The plots' range lies before the first reading. */
  noReadings?: boolean;
  /** The diagnosis is of the window that ends with the snapshot. */
  isPresent?: boolean;
  /** Of the plots' range, where there is one. */
  report: Report | undefined;
  /** The plots' range and the snapshot's time, in words. */
  period: string;
  moment?: string;
  infoVersion: unknown;
  deviceControls: ComponentChildren;
  plotControls: ComponentChildren;
  /** The flame graph, where there are stacks. */
  flames?: ComponentChildren;
}

function hostText(snapshot: Snapshot | undefined): string {
  const { cpu_percent: cpu, memory_used_bytes: used, memory_total_bytes: total } = snapshot?.host?.metrics ?? {};
  return joined(cpu != null && `Host CPU ${percent(cpu)}`, used != null && `RAM ${bytes(used)} of ${bytes(total)}`);
}

function WatchAll({ gpus, watch, label }: { gpus: Gpu[]; watch: Watch; label: string }) {
  if (gpus.length < 2) return null;
  if (watch.unwatched.length > 0)
    return (
      <Button kind="link" onClick={() => watch.setUnwatched([])}>
        Watch all
      </Button>
    );
  const others = gpus.map(({ index }) => index).filter((index) => index !== watch.selected);
  return (
    <Button kind="link" onClick={() => watch.setUnwatched(others)}>
      Watch only GPU {label}
    </Button>
  );
}

/** The panels, which are the same for live and for recorded data. */
export function Monitor(props: MonitorProps) {
  const { choices, series, diagnosis, noReadings, isPresent } = props;
  const { document: snapshot, refusal: snapshotRefusal } = props.snapshot;
  const { watch } = choices;
  const { name, mode } = useMeta();
  const timeline = useTimeline();
  const [side, sideHeight] = useSize("height");
  const gpus = snapshot?.gpus ?? [];
  const selected = gpus.find(({ index }) => index === watch.selected);
  const label = gpuLabel(
    selected ?? series.document?.gpus.find(({ index }) => index === watch.selected) ?? { index: watch.selected },
  );
  // The window still remembers what a GPU did before it was lost, but that is no verdict on it now.
  const unread = isPresent ? gpus.filter(({ status }) => status !== "ok") : [];
  const assessments = (diagnosis.document?.diagnosis_blocks.gpus ?? []).filter(
    ({ number }) => !unread.some(({ index }) => index === number),
  );
  const noVerdict = noReadings
    ? "There are no readings in this range."
    : selected && unread.includes(selected)
      ? `GPU ${label} cannot be read now (${selected.status}), so it has no verdict.`
      : undefined;
  const noGpus = snapshotRefusal
    ? "This moment cannot be read."
    : snapshot
      ? "No GPU was read at this moment."
      : "Loading…";
  const showGpu = (index: number | undefined) => {
    if (index === undefined) return;
    watch.select(index);
    if (watch.unwatched.includes(index)) watch.setUnwatched(watch.unwatched.filter((each) => each !== index));
  };
  return (
    <main class="monitor">
      <h1 class="screen-reader-only">Monitor of {name}</h1>
      <div class="monitor-main stack">
        <Card
          title="Devices"
          class={`devices ${gpus.length > 8 ? "dense" : ""}`}
          note={hostText(snapshot)}
          actions={
            <>
              <WatchAll gpus={gpus} watch={watch} label={label} />
              {props.deviceControls}
            </>
          }
        >
          <RefusalNotice refusal={snapshotRefusal} />
          {gpus.length > 0 ? <DeviceTable gpus={gpus} watch={watch} /> : <Empty>{noGpus}</Empty>}
        </Card>
        <Activity {...props} assessments={assessments} />
        {props.flames}
        {part && mode !== "live" ? (
          <Holders />
        ) : (
          <Processes
            gpus={gpus.filter(({ index }) => !watch.unwatched.includes(index))}
            whyNoGpus={gpus.length > 0 ? "No GPU is watched." : noGpus}
            note={props.moment}
          />
        )}
      </div>
      <div class="monitor-side stack" ref={side} style={{ "--height": `${sideHeight}px` }}>
        <TimelineContext.Provider value={{ ...timeline, showGpu }}>
          <DiagnosisCard {...props} label={label} noVerdict={noVerdict} />
        </TimelineContext.Provider>
        <StatisticsCard {...props} />
        {selected && <Properties gpu={selected} version={props.infoVersion} />}
      </div>
    </main>
  );
}
