import { useState } from "preact/hooks";
import { percent, reading, tidy } from "../model/format.ts";
import type { Report } from "../model/report.ts";
import {
  type Trace,
  type TracedBudget,
  tracedBytes,
  tracedCount,
  type TracedFigures,
  type TracedItem,
  type TracedList,
  type TracedProcess,
  tracedTime,
} from "../model/trace.ts";
import { Card } from "../ui/layout.tsx";
import { Meter, Shares } from "../ui/Shares.tsx";
import { type Column, numeric, Table } from "../ui/Table.tsx";
import { Facts, Name, Notice, Prose } from "../ui/text.tsx";

/** As in the polled budget, work is solid and waits are hatched. */
const uses = [
  ["kernels_seconds", "Kernels", "colour-0"],
  ["collectives_seconds", "Collectives", "colour-4 hatch-1"],
  ["copies_in_seconds", "Copies in", "colour-3 hatch-2"],
  ["copies_out_seconds", "Copies out", "colour-5 hatch-1"],
  ["device_copies_seconds", "Copies on the device", "colour-2"],
  ["setup_seconds", "Set-up", "colour-grey"],
  ["gaps_seconds", "Gaps", "colour-1 hatch-1"],
  ["untraced_seconds", "Not traced", "colour-faint hatch-3"],
] as const;

const lists: [TracedList, string][] = [
  ["kernels", "Kernel"],
  ["collectives", "Collective"],
  ["copies", "Copies"],
  ["migration", "Managed memory"],
  ["setup", "Set-up"],
  ["ranges", "NVTX range"],
];

/** Of a budget. */
const leastShown = 0.001;

function TracedShares({ budget, label }: { budget: TracedBudget; label?: string }) {
  const total = uses.reduce((sum, [key]) => sum + (budget[key] ?? 0), 0);
  const shares = uses.flatMap(([key, name, fill]) => {
    const value = budget[key] ?? 0;
    const text = tracedTime(value, key === "untraced_seconds" ? "exact" : budget.basis);
    return value > leastShown * total ? { label: name, value, fill, text } : [];
  });
  const blocked = budget.blocked_seconds ?? 0;
  return (
    <div class="budget split">
      {label && (
        <h3>
          <Name text={label} />
        </h3>
      )}
      <Shares label="Traced time" shares={shares} />
      {budget.blocked_count !== null && blocked > leastShown * total && (
        <p class="muted">
          Meanwhile blocked for {tracedTime(blocked, budget.basis)}, in{" "}
          {tracedCount(budget.blocked_count, budget.basis)}{" "}
          {budget.blocked_count === 1 ? "call that waits" : "calls that wait"} for the GPU.
        </p>
      )}
    </div>
  );
}

function Items({ title, items }: { title: string; items: TracedItem[] }) {
  const total = items.reduce((sum, item) => sum + (item.seconds ?? 0), 0);
  /** The mean of unlike things says nothing. */
  const own = (value: (item: TracedItem) => number | null | undefined) => (item: TracedItem) =>
    item.name === "(others)" ? null : value(item);
  const columns: Column<TracedItem>[] = [
    {
      title,
      kind: "name",
      cell: (item) => (
        <bdi class="name" title={tidy(item.name, 2000)}>
          {tidy(item.label)}
        </bdi>
      ),
    },
    {
      title: "Time",
      kind: "number",
      value: (item) => item.seconds,
      cell: (item) => (
        <Meter share={item.seconds && item.seconds / total} fill="colour-grey">
          {tracedTime(item.seconds, item.basis)}
        </Meter>
      ),
    },
    {
      title: "Count",
      kind: "number",
      value: (item) => item.count,
      cell: (item) => tracedCount(item.count, item.basis),
    },
    numeric(
      "Median",
      own((item) => item.median_seconds),
      tracedTime,
    ),
    {
      ...numeric(
        "Blocks",
        own((item) => item.mean_blocks),
        tracedCount,
        "The mean size of its grid",
      ),
      minor: true,
    },
    numeric(
      "SMs",
      own((item) => item.fill_percent),
      percent,
      "The share of the chip that its grid has a block for",
    ),
    {
      title: "Moved",
      kind: "number",
      value: (item) => item.bytes,
      cell: (item) => tracedBytes(item.bytes, item.basis),
    },
    numeric(
      "Speed",
      (item) => item.bytes_per_second,
      (value) => reading(value, "bytes_per_second"),
    ),
  ];
  return <Table label={title} columns={columns} rows={items} sortable={items.length > 2} most={10} />;
}

function Peaks({ of: { peak_memory: peak } }: { of: TracedFigures }) {
  if (!peak) return null;
  const fact = (label: string, value: number | null) => [label, !!value && tracedBytes(value, peak.basis)] as const;
  return (
    <Facts
      kind="figures"
      facts={[
        fact("Most device memory", peak.device_bytes),
        fact("Most managed memory", peak.managed_bytes),
        fact("Most pinned memory", peak.pinned_bytes),
      ]}
    />
  );
}

interface View {
  name: string;
  figures: TracedFigures;
  /** Those whose budgets it shows, with their names. */
  budgets: [label: string | undefined, of: TracedFigures][];
}

const processName = ({ pid, rank, name }: TracedProcess) =>
  pid === null ? "other processes" : `${tidy(name ?? "", 32)} (PID ${pid}${rank === null ? "" : `, rank ${rank}`})`;

function viewsOf(report: Report, trace: Trace): View[] {
  const several = trace.gpus.length > 1;
  const byGpu = ({ gpus }: Trace | TracedProcess, figures: TracedFigures): View["budgets"] =>
    several && gpus.length > 0 ? gpus.map((gpu) => [gpu.label, gpu]) : [[undefined, figures]];
  const views: View[] = [{ name: "Whole run", figures: trace, budgets: byGpu(trace, trace) }];
  for (const { name, trace: figures } of report.steps) {
    const label = several ? "On its busiest GPU" : undefined;
    if (figures) views.push({ name: `Step ${tidy(name, 48)}`, figures, budgets: [[label, figures]] });
  }
  for (const gpu of several ? trace.gpus : []) {
    views.push({ name: gpu.label, figures: gpu, budgets: [[undefined, gpu]] });
  }
  for (const process of trace.processes.length > 1 ? trace.processes : []) {
    views.push({ name: processName(process), figures: process, budgets: byGpu(process, process) });
  }
  return views;
}

export function TraceCard({ report }: { report: Report }) {
  const [chosen, choose] = useState(0);
  const { trace } = report;
  const views = trace ? viewsOf(report, trace) : [];
  const view = views[chosen] ?? views[0];
  if (!trace || !view) return null;
  const choice = views.length > 1 && (
    <select
      aria-label="Part that was traced"
      value={chosen}
      onChange={(event) => choose(Number(event.currentTarget.value))}
    >
      {views.map(({ name }, index) => (
        <option key={index} value={index}>
          {name}
        </option>
      ))}
    </select>
  );
  return (
    <Card title="Traced inside the job" class="long traced" actions={choice}>
      {trace.notes.map((note, index) => (
        <Notice key={index} tone="info">
          <Prose text={note} />
        </Notice>
      ))}
      {view.budgets.map(
        ([label, { budget }], index) => budget && <TracedShares key={index} budget={budget} label={label} />,
      )}
      {lists.map(([key, title]) => {
        const items = view.figures[key] ?? [];
        return items.length > 0 && <Items key={`${chosen} ${key}`} title={title} items={items} />;
      })}
      <Peaks of={view.figures} />
    </Card>
  );
}
