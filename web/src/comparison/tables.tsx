import { VerdictBadge } from "../diagnosis/verdict.tsx";
import { bytes, change, duration, energy, type Reading, tidy, unknown } from "../model/format.ts";
import type { Change, ComparedStep, Comparison, Cost } from "../model/report.ts";
import { type TracedChange, tracedCount, tracedTime } from "../model/trace.ts";
import { indent } from "../report/StepsCard.tsx";
import { type Column, Table } from "../ui/Table.tsx";
import { Name } from "../ui/text.tsx";

/** A bar to the left for less, and to the right for more. Whether that is good is the summary's to say. */
function ChangeBar({ percent }: { percent: Reading }) {
  return (
    <span class="change">
      <b>{change(percent)}</b>
      <span class="change-track" aria-hidden="true">
        {percent != null && (
          <span class={percent < 0 ? "less" : "more"} style={{ width: `${Math.min(Math.abs(percent), 100) / 2}%` }} />
        )}
      </span>
    </span>
  );
}

interface Figure {
  label: string;
  change: keyof Change;
  text: (cost: Cost) => string;
}

const figures: Figure[] = [
  { label: "Time", change: "duration_percent", text: (cost) => duration(cost.duration_seconds) },
  { label: "Time of the work alone", change: "work_percent", text: (cost) => duration(cost.work_seconds) },
  { label: "GPU busy", change: "gpu_busy_percent", text: (cost) => duration(cost.gpu_busy_seconds) },
  { label: "SMs active", change: "sm_active_percent", text: (cost) => duration(cost.sm_active_seconds) },
  { label: "GPU energy", change: "energy_percent", text: (cost) => energy(cost.energy_joules, cost.energy_estimated) },
  { label: "GPU memory peak", change: "peak_gpu_memory_percent", text: (cost) => bytes(cost.peak_gpu_memory_bytes) },
  { label: "CPU core time", change: "cpu_percent", text: (cost) => duration(cost.cpu_seconds) },
];

export function WholeRunTable({ comparison: { before, after, change: changes } }: { comparison: Comparison }) {
  const columns: Column<Figure>[] = [
    { title: "Figure", kind: "name", cell: (figure) => <span class="wrap">{figure.label}</span> },
    { title: "Before", kind: "number", cell: (figure) => figure.text(before) },
    { title: "After", kind: "number", cell: (figure) => figure.text(after) },
    { title: "Change", kind: "number", cell: (figure) => <ChangeBar percent={changes[figure.change]} /> },
  ];
  const rows = figures.filter(({ text }) => text(before) !== unknown || text(after) !== unknown);
  return <Table label="Whole run" columns={columns} rows={rows} />;
}

function Verdicts({ step: { before, after } }: { step: ComparedStep }) {
  const sides = before?.verdict === after?.verdict ? [after] : [before, after];
  return (
    <span class="verdicts">
      {sides.map((side, index) => (
        <>
          {index > 0 && <span class="faint">→</span>}
          {side ? <VerdictBadge of={side} /> : <span class="muted">absent</span>}
        </>
      ))}
    </span>
  );
}

function countText({ before, after }: ComparedStep): string {
  const counts = [...new Set([before, after].flatMap((side) => side?.count ?? []))];
  return counts.every((count) => count === 1) ? "" : counts.map((count) => `${count}×`).join(" → ");
}

const time = (title: string, side: "before" | "after"): Column<ComparedStep> => ({
  title,
  kind: "number",
  value: (step) => step[side]?.duration_seconds,
  cell: (step) => duration(step[side]?.duration_seconds),
});

const changeOf = (title: string, key: keyof Change): Column<ComparedStep> => ({
  title,
  kind: "number",
  value: (step) => step.change[key],
  cell: (step) => change(step.change[key]),
});

const stepColumns: Column<ComparedStep>[] = [
  {
    title: "Step",
    kind: "name",
    cell: (step) => (
      <div class="step-name" style={indent(step.depth)}>
        {" "}
        <Name text={step.name} />
        <span class="note">{countText(step)}</span>
      </div>
    ),
  },
  { title: "Verdict", minor: true, cell: (step) => <Verdicts step={step} /> },
  { ...changeOf("Energy", "energy_percent"), minor: true },
  { ...changeOf("GPU peak", "peak_gpu_memory_percent"), minor: true },
  time("Time before", "before"),
  time("Time after", "after"),
  { ...changeOf("Change", "duration_percent"), cell: (step) => <ChangeBar percent={step.change.duration_percent} /> },
];

export function StepsTable({ steps }: { steps: ComparedStep[] }) {
  return <Table label="Steps" columns={stepColumns} rows={steps} sortable most={20} />;
}

const tracedSide = (title: string, side: "before" | "after"): Column<TracedChange> => ({
  title,
  kind: "number",
  value: (item) => item[side]?.seconds ?? 0,
  cell: ({ [side]: own }) => (own ? tracedTime(own.seconds, own.basis) : <span class="muted">none</span>),
});

function tracedCounts({ before, after }: TracedChange): string {
  return [...new Set([before, after].map((side) => tracedCount(side?.count ?? 0, side?.basis)))].join(" → ");
}

export function TracedTable({ title, changes }: { title: string; changes: TracedChange[] }) {
  const columns: Column<TracedChange>[] = [
    {
      title,
      kind: "name",
      cell: ({ name, label }) => (
        <bdi class="name" title={tidy(name ?? label, 2000)}>
          {tidy(label)}
        </bdi>
      ),
    },
    { title: "Count", kind: "number", minor: true, cell: tracedCounts },
    tracedSide("Before", "before"),
    tracedSide("After", "after"),
    { title: "Change", kind: "number", cell: (item) => <ChangeBar percent={item.change.seconds_percent} /> },
  ];
  return changes.length > 0 ? <Table label={title} columns={columns} rows={changes} most={10} /> : null;
}
