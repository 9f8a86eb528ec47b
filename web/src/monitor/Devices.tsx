import type { ComponentChildren } from "preact";
import { bytes, gpuLabel, percent, type Reading, reading, shortName, tidy, unknown } from "../model/format.ts";
import type { Gpu, Slice } from "../model/machine.ts";
import { type Meta, useMeta } from "../model/meta.ts";
import { Meter } from "../ui/Shares.tsx";
import { type Column, Table } from "../ui/Table.tsx";
import { Badge, Name } from "../ui/text.tsx";

export interface Watch {
  /** The GPU whose verdict and properties show. */
  selected: number;
  select: (index: number) => void;
  /** Those without plots and processes. Kept this way round, a GPU that appears later is watched. */
  unwatched: readonly number[];
  setUnwatched: (indices: number[]) => void;
}

interface Row {
  gpu: Gpu;
  slice?: Slice;
}

const shareOf = (part: Reading, whole: Reading) => (part == null || !whole ? null : part / whole);

export const reasonText = (meta: Meta, gpu: Gpu | undefined, metric: string) =>
  meta.reasons[gpu?.unknown[metric] ?? ""];

/** The process table tells of a missing list, and a log has none for any GPU. */
function States({ gpu }: { gpu: Gpu }) {
  return gpu.notices
    .filter(({ id }) => id !== "no-process-list")
    .map(({ brief, severity, text }, index) => (
      <Badge key={index} tone={severity === "info" ? "neutral" : severity} title={text}>
        {brief}
      </Badge>
    ));
}

function memoryOf({ gpu: { metrics }, slice }: Row): [Reading, Reading] {
  if (slice) return [slice.memory_used_bytes, slice.memory_total_bytes];
  return [
    metrics.memory_used_bytes ?? metrics.slice_memory_used_bytes,
    metrics.memory_total_bytes ?? metrics.slice_memory_total_bytes,
  ];
}

const load = (fill: string) => (value: number) => (
  <Meter share={value / 100} fill={fill}>
    {percent(value)}
  </Meter>
);

export function DeviceTable({ gpus, watch }: { gpus: Gpu[]; watch: Watch }) {
  const meta = useMeta();
  const metricOf = (name: string) => (row: Row) => {
    if (!row.slice) return row.gpu.metrics[name];
    return name === "sm_active_percent" ? row.slice.sm_active_percent : null;
  };
  const helpOf = (name: string) => meta.metrics.gpu.find((metric) => metric.name === name)?.help;
  const absent = ({ gpu, slice }: Row, name: string) =>
    !slice && (
      <span class="faint" title={reasonText(meta, gpu, name)}>
        {gpu.unknown[name] === "mig" ? "n/a (MIG)" : unknown}
      </span>
    );
  const column = (title: string, name: string, cell: (value: number, row: Row) => ComponentChildren): Column<Row> => ({
    title,
    help: helpOf(name),
    cell: (row) => {
      const value = metricOf(name)(row);
      return value == null ? absent(row, name) : cell(value, row);
    },
  });

  const device = ({ gpu, slice }: Row) => {
    if (slice)
      return (
        <span class="device row slice">
          <b>
            {gpuLabel(gpu)}:{slice.index}
          </b>{" "}
          {tidy(slice.profile ?? "MIG slice", 40)}
        </span>
      );
    const watched = !watch.unwatched.includes(gpu.index);
    const toggle = () =>
      watch.setUnwatched(
        watched ? [...watch.unwatched, gpu.index] : watch.unwatched.filter((each) => each !== gpu.index),
      );
    return (
      <span class="device row">
        <input type="checkbox" checked={watched} onChange={toggle} aria-label={`Watch GPU ${gpuLabel(gpu)}`} />
        <button
          type="button"
          aria-pressed={gpus.length > 1 && gpu.index === watch.selected}
          aria-label={`Select GPU ${gpuLabel(gpu)}`}
          onClick={() => watch.select(gpu.index)}
        >
          <b>{gpuLabel(gpu)}</b> <Name text={shortName(gpu.name)} />
        </button>
        <States gpu={gpu} />
      </span>
    );
  };

  const memory = (row: Row) => {
    const [used, total] = memoryOf(row);
    if (used == null) return absent(row, "memory_used_bytes");
    return (
      <Meter share={shareOf(used, total)} fill="colour-2">
        <span class="amount">{bytes(used)}</span> {total != null && <span class="faint roomy">of {bytes(total)}</span>}
      </Meter>
    );
  };

  const columns: Column<Row>[] = [
    { title: "GPU", cell: device },
    column("Util", "utilization_percent", load("colour-0")),
    { ...column("SM", "sm_active_percent", load("colour-4")), value: metricOf("sm_active_percent"), minor: true },
    { title: "Memory", help: helpOf("memory_used_bytes"), cell: memory },
    { ...column("Temp", "temperature_celsius", (value) => reading(value, "celsius")), kind: "number" },
    { ...column("Power", "power_watts", (value) => reading(value, "watts")), kind: "number" },
  ];
  const rows = gpus.flatMap((gpu): Row[] => [{ gpu }, ...gpu.slices.map((slice) => ({ gpu, slice }))]);
  return <Table label="Devices" columns={columns} rows={rows} most={Infinity} />;
}
