import type { Diagnosis } from "../document/blocks.ts";
import { CellView } from "../document/cells.tsx";
import { gpuLabel } from "../model/format.ts";
import { useMeta } from "../model/meta.ts";
import { noSeries } from "../model/series.ts";
import { PlotGroup } from "../plots/PlotGroup.tsx";
import { gpuPlots, hostPlots, type PlotSpec } from "../plots/specs.ts";
import { useTimeline } from "../plots/timeline.ts";
import { MetricPicker, PlotsCard } from "../plots/tools.tsx";
import { apiUrl } from "../server/api.ts";
import { RefusalNotice } from "../server/Connection.tsx";
import { Icon } from "../ui/Icon.tsx";
import { Empty } from "../ui/layout.tsx";
import { reasonText } from "./Devices.tsx";
import type { MonitorProps } from "./Monitor.tsx";

type Props = MonitorProps & { assessments: Diagnosis["diagnosis_blocks"]["gpus"] };

export function Activity({ choices, snapshot, diagnosis, assessments, ...props }: Props) {
  const { watch, chosen } = choices;
  const { document: series = noSeries, refusal } = props.series;
  const noReadings = props.noReadings === true || diagnosis.refusal?.status === 404;
  const meta = useMeta();
  const { range } = useTimeline();
  const watched = series.gpus.filter(({ index }) => !watch.unwatched.includes(index));
  const compact = watched.length > 1;
  const download = {
    from: Math.max(range.from, meta.first_seconds),
    to: range.to,
    unwatched: watch.unwatched.join() || undefined,
  };
  const actions = (
    <>
      <MetricPicker {...choices} />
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
    const now = snapshot.document?.gpus.find(({ index }) => index === gpu.index);
    const absence = (plot: PlotSpec) => {
      const reason = reasonText(meta, now, plot.key);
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
    <PlotsCard title="Activity" class="activity" note={props.period} before={props.plotControls} after={actions}>
      <RefusalNotice refusal={refusal} />
      {groups}
      {series.gpus.length > 0 && watched.length === 0 && <Empty>Tick a GPU under Devices to see its plots.</Empty>}
      {chosen.length === 0 && <Empty>Choose what to plot under Metrics.</Empty>}
      {/* A log has no readings of the host at all. */}
      {Object.keys({ ...series.host, ...series.job }).length > 0 && (
        <PlotGroup
          plots={hostPlots(meta, chosen, series)}
          steps={series.steps}
          compact={compact}
          lanes={watched.length === 0}
        />
      )}
    </PlotsCard>
  );
}
