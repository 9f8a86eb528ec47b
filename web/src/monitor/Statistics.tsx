import { duration, energy, gpuLabel, joined, reading } from "../model/format.ts";
import { type Metric, metricId, type Scope, useMeta } from "../model/meta.ts";
import type { Report, Statistics } from "../model/report.ts";
import { Card, Empty } from "../ui/layout.tsx";
import { type Column, Table } from "../ui/Table.tsx";
import type { MonitorProps } from "./Monitor.tsx";

interface Row {
  label: string;
  metric: Metric;
  statistics: Statistics;
}

const figure = (title: string, key: keyof Statistics): Column<Row> => ({
  title,
  kind: "number",
  cell: ({ metric, statistics }) => reading(statistics[key], metric.unit),
});

const columns: Column<Row>[] = [
  {
    title: "Metric",
    cell: ({ label, metric }) => (
      <span class="wrap" title={metric.help}>
        {label}
      </span>
    ),
  },
  figure("Mean", "mean"),
  figure("Least", "min"),
  figure("Most", "max"),
];

/** Of the plotted metrics, in the plots' range. */
export function StatisticsCard({ report, choices, diagnosis }: MonitorProps) {
  const { watch, chosen } = choices;
  const meta = useMeta();
  if (!report) return null;
  const gpu = report.gpus.find(({ number }) => number === watch.selected);
  const rowsOf = (scope: Scope, owner: Report["job"] | undefined, prefix: string): Row[] =>
    meta.metrics[scope].flatMap((metric) => {
      const statistics = owner?.metrics[metric.name];
      const shown =
        statistics?.mean != null && metric.unit !== "clock_reasons" && chosen.includes(metricId(scope, metric.name));
      return shown ? { label: prefix + metric.label, metric, statistics } : [];
    });
  const rows = [
    ...rowsOf("gpu", gpu, ""),
    ...rowsOf("job", report.job, "Job: "),
    ...rowsOf("host", report.host, "Host: "),
  ];
  const note = joined(
    `GPU ${gpuLabel({ index: watch.selected, label: gpu?.label })}`,
    duration(report.duration_seconds),
    gpu?.energy_joules != null && energy(gpu.energy_joules, gpu.energy_estimated),
  );
  return (
    <Card title="Statistics" class={`statistics ${diagnosis.loading ? "loading" : ""}`} note={note}>
      {rows.length > 0 ? (
        <Table label="Statistics" columns={columns} rows={rows} most={Infinity} />
      ) : (
        <Empty>The plotted metrics have no readings in this range.</Empty>
      )}
    </Card>
  );
}
