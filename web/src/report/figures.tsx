import { bytes, duration, energy, percent, type Reading, shortName, tidy } from "../model/format.ts";
import type { GpuSummary, Report } from "../model/report.ts";
import { Facts } from "../ui/text.tsx";

/** The job's GPUs, or all if it had none. */
export function jobGpus<Gpu extends { in_job: boolean }>(gpus: Gpu[]): Gpu[] {
  return gpus.some((gpu) => gpu.in_job) ? gpus.filter((gpu) => gpu.in_job) : gpus;
}

/** "8 × H200". */
export function gpusText(gpus: { name: string | null }[]): string {
  const counts = new Map<string, number>();
  for (const { name } of gpus) counts.set(shortName(name), (counts.get(shortName(name)) ?? 0) + 1);
  return [...counts].map(([name, count]) => (count > 1 ? `${count} × ` : "") + tidy(name, 60)).join(", ");
}

/** A stranger's load on another GPU is not the job's, so these take only the GPUs that it used. */
function known(gpus: GpuSummary[], metric: string, statistic: "mean" | "max"): number[] {
  return gpus.filter((gpu) => gpu.used_by_job !== false).flatMap((gpu) => gpu.metrics[metric]?.[statistic] ?? []);
}

export function meanOver(gpus: GpuSummary[], metric: string): Reading {
  const values = known(gpus, metric, "mean");
  return values.length > 0 ? values.reduce((sum, value) => sum + value) / values.length : null;
}

export function peakOver(gpus: GpuSummary[], metric: string): Reading {
  const values = known(gpus, metric, "max");
  return values.length > 0 ? Math.max(...values) : null;
}

export function Headline({ report }: { report: Report }) {
  const shown = (value: Reading, format: (value: number) => string) => value != null && format(value);
  const estimated = jobGpus(report.gpus).some((gpu) => gpu.energy_estimated);
  return (
    <Facts
      kind="figures"
      facts={[
        ["Time", duration(report.duration_seconds)],
        ["Mean utilisation", shown(meanOver(report.gpus, "utilization_percent"), percent)],
        ["Mean SM activity", shown(meanOver(report.gpus, "sm_active_percent"), percent)],
        ["Peak GPU memory", shown(peakOver(report.gpus, "memory_used_bytes"), bytes)],
        ["GPU energy", shown(report.energy_joules, (joules) => energy(joules, estimated))],
        ["Mean CPU", shown(report.job?.metrics.cpu_percent?.mean, (value) => `${(value / 100).toFixed(1)} cores`)],
      ]}
    />
  );
}
