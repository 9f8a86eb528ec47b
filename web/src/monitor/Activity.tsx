import type { ComponentChildren } from "preact";
import type { Diagnosis } from "../document/blocks.ts";
import { CellView } from "../document/cells.tsx";
import { gpuLabel } from "../model/format.ts";
import type { Gpu } from "../model/machine.ts";
import { useMeta } from "../model/meta.ts";
import type { Series } from "../model/series.ts";
import { PlotGroup } from "../plots/PlotGroup.tsx";
import { gpuPlots, hostPlots, type PlotSpec } from "../plots/specs.ts";
import { plotsId, useTimeline } from "../plots/timeline.ts";
import { MetricPicker, PlotKeys, ZoomButtons } from "../plots/tools.tsx";
import { apiUrl, type Refusal } from "../server/api.ts";
import { RefusalNotice } from "../server/Connection.tsx";
import { Icon } from "../ui/Icon.tsx";
import { Card, Empty } from "../ui/layout.tsx";
import { reasonText, type Watch } from "./Devices.tsx";

interface Props {
  series: Series;
  refusal: Refusal | undefined;
  gpus: Gpu[];
  assessments: Diagnosis["diagnosis_blocks"]["gpus"];
  noReadings: boolean;
  watch: Watch;
  chosen: readonly string[];
  setChosen: (chosen: string[]) => void;
  period: string;
  /** The controls that live and recorded data do not share. */
  controls: ComponentChildren;
}

export function Activity({
  series,
  refusal,
  gpus,
  assessments,
  noReadings,
  watch,
  chosen,
  setChosen,
  period,
  controls,
}: Props) {
  const meta = useMeta();
  const { range } = useTimeline();
  const watched = series.gpus.filter(({ index }) => !watch.unwatched.includes(index));
  const compact = watched.length > 1;
  const host = [
    ...(meta.has_job ? hostPlots(meta, "job", chosen, series) : []),
    ...hostPlots(meta, "host", chosen, series),
  ];
  const download = {
    from: Math.max(range.from, meta.first_seconds),
    to: range.to,
    unwatched: watch.unwatched.join() || undefined,
  };
  const actions = (
    <>
      {controls}
      <ZoomButtons />
      <MetricPicker chosen={chosen} onChange={setChosen} offered={(scope) => scope !== "job" || meta.has_job} />
      <a
        class="button"
        role="link"
        download=""
        aria-disabled={noReadings}
        href={noReadings ? undefined : apiUrl("csv", download)}
        title={noReadings ? "There are no readings in this range" : "Download the watched GPUs’ readings in this range"}
      >
        <Icon name="download" />
        CSV
      </a>
    </>
  );
  const groups = watched.map((gpu, position) => {
    const assessment = assessments.find(({ number }) => number === gpu.index);
    const absence = (plot: PlotSpec) => {
      const reason = reasonText(
        meta,
        gpus.find(({ index }) => index === gpu.index),
        plot.key,
      );
      return reason && `No readings: ${reason}`;
    };
    const heading = series.gpus.length > 1 && (
      <>
        <button type="button" onClick={() => watch.select(gpu.index)}>
          GPU {gpuLabel(gpu)}
        </button>
        {assessment && <CellView cell={assessment.badge} />}
      </>
    );
    return (
      <PlotGroup
        key={gpu.index}
        owner={`GPU ${gpuLabel(gpu)}`}
        gpu={gpu.index}
        onUse={() => watch.select(gpu.index)}
        lead={heading}
        plots={gpuPlots(meta, chosen, series, gpu, compact || meta.mode === "live")}
        steps={series.steps}
        events={series.events.filter((event) => event.gpu === gpu.index)}
        compact={compact}
        lanes={position === 0}
        absence={absence}
      />
    );
  });
  return (
    <Card title="Activity" class="activity" id={plotsId} note={period} actions={actions}>
      <RefusalNotice refusal={refusal} />
      {groups}
      {series.gpus.length > 0 && watched.length === 0 && <Empty>Tick a GPU under Devices to see its plots.</Empty>}
      {chosen.length === 0 && <Empty>Choose what to plot under Metrics.</Empty>}
      {/* A log has no readings of the host at all. */}
      {Object.keys({ ...series.host, ...series.job }).length > 0 && (
        <PlotGroup plots={host} steps={series.steps} compact={compact} lanes={watched.length === 0} />
      )}
      <PlotKeys />
    </Card>
  );
}
