import { useState } from "preact/hooks";
import { bytes, duration, gpuLabel, joined, percent, tidy, withoutFolders } from "../model/format.ts";
import type { Gpu, Process } from "../model/machine.ts";
import { Search } from "../ui/controls.tsx";
import { Card, Empty } from "../ui/layout.tsx";
import { type Column, numeric, Table } from "../ui/Table.tsx";
import { Name } from "../ui/text.tsx";

/** Without a PID, it is the GPU's unattributed memory. */
type Row = Partial<Process> & { gpu: number; label: string };

const pod = (row: Row) => row.pod && (row.namespace ? `${row.namespace}/${row.pod}` : row.pod);

function container(row: Row) {
  if (row.jupyterhub_user) return `jupyter:${row.jupyterhub_user}`;
  return (
    pod(row) ?? (row.container_name ? `${row.container?.split(":")[0] ?? ""}:${row.container_name}` : row.container)
  );
}

const placement = (row: Row) => joined(row.slurm_job != null && `job ${row.slurm_job}`, container(row)) || null;

/** With the names that the table has no room for. */
const wholePlacement = (row: Row) =>
  joined(
    placement(row),
    row.jupyterhub_user && pod(row),
    row.pod && row.container_name,
    (row.pod ?? row.container_name) && row.container,
  );

/** The pods of one job differ only in their last letters, so a long name loses its middle. */
function placementCell(row: Row) {
  const text = placement(row) ?? "";
  return (
    <bdi title={tidy(wholePlacement(row), 600)}>
      {tidy(text.length > 26 ? `${text.slice(0, 19)}…${text.slice(-6)}` : text)}
    </bdi>
  );
}

function command(row: Row) {
  const text = row.command ?? row.name;
  if (text) return <Name text={withoutFolders(text.slice(0, 1000))} whole={text} />;
  const why =
    row.pid === undefined
      ? "No listed process accounts for it: managed memory, a process in another container, or a worker that outlived its job."
      : "The driver lists this PID, but it belongs to another container, /proc hides it, or it has just ended.";
  return (
    <i class="muted name" title={why}>
      {row.pid === undefined ? "unattributed memory" : "not visible"}
    </i>
  );
}

const words = (title: string, value: (row: Row) => string | null | undefined, help?: string): Column<Row> => ({
  title,
  help,
  value,
  minor: true,
  cell: (row) => <bdi>{tidy(value(row) ?? "", 24)}</bdi>,
});

const columns: Column<Row>[] = [
  {
    title: "GPU",
    value: (row) => row.gpu,
    cell: (row) => (row.slice == null ? row.label : `${row.label}:${row.slice}`),
  },
  { title: "PID", value: (row) => row.pid, cell: (row) => row.pid },
  { title: "Rank", value: (row) => row.rank, cell: (row) => row.rank },
  { title: "Command", kind: "name", value: (row) => row.command ?? row.name ?? "", cell: command },
  words("User", (row) => row.user),
  { ...words("In", placement, "Its Slurm job, and its JupyterHub user, pod or container"), cell: placementCell },
  words("Type", (row) => row.type, "C for compute, G for graphics"),
  numeric("Memory", (row) => row.memory_bytes, bytes, "On this GPU"),
  numeric(
    "Util",
    (row) => row.utilization_percent,
    percent,
    "Share of the last seconds in which the GPU ran its kernels",
  ),
  numeric("CPU", (row) => row.cpu_percent, percent, "100% is one core"),
  numeric("RAM", (row) => row.host_memory_bytes, bytes),
  numeric("Age", (row) => row.elapsed_seconds, duration),
];

function rowsOf(gpu: Gpu): Row[] {
  const label = gpuLabel(gpu);
  const rows: Row[] = (gpu.processes ?? []).map((process) => ({ ...process, gpu: gpu.index, label }));
  if (gpu.has_unattributed_memory)
    rows.push({ gpu: gpu.index, label, memory_bytes: gpu.metrics.memory_unattributed_bytes });
  return rows.sort((a, b) => (b.memory_bytes ?? 0) - (a.memory_bytes ?? 0));
}

/** Which of the GPUs' processes are unknown, and why. It is empty if all are listed. */
function unlistedText(gpus: Gpu[]): string {
  const unread = gpus.filter(({ status }) => status !== "ok");
  const names = unread.map((gpu) => `GPU ${gpuLabel(gpu)} (${gpu.status})`).join(", ");
  const read = gpus.filter((gpu) => !unread.includes(gpu));
  const refused = read.flatMap((gpu) => gpu.notices).find(({ id }) => id === "no-process-list")?.text;
  const pending = read.some((gpu) => gpu.unknown.processes) && "Not all processes have been read yet.";
  return [names && `The processes of ${names} cannot be read.`, refused ?? pending].filter(Boolean).join(" ");
}

export function Processes({ gpus, whyNoGpus, note }: { gpus: Gpu[]; whyNoGpus: string; note?: string }) {
  const [filter, setFilter] = useState("");
  const all = gpus.flatMap(rowsOf);
  const rows = all.filter((row) =>
    [row.pid, row.user, row.name, row.command, wholePlacement(row), row.container_name, row.container]
      .join(" ")
      .toLowerCase()
      .includes(filter.trim().toLowerCase()),
  );
  const unlisted = unlistedText(gpus);
  const none = gpus.length === 0 ? whyNoGpus : unlisted || "No process is on the watched GPUs.";
  const search = (
    <Search
      label="Filter by PID, user, command, job, pod or container"
      placeholder="Filter"
      value={filter}
      onInput={setFilter}
    />
  );
  return (
    <Card title="Processes" class="processes" note={note} actions={search}>
      {rows.length > 0 ? (
        <Table label="Processes" columns={columns} rows={rows} sortable />
      ) : (
        <Empty>{all.length > 0 ? "No process matches the filter." : none}</Empty>
      )}
      {rows.length > 0 && unlisted && <p class="note">{unlisted}</p>}
    </Card>
  );
}
