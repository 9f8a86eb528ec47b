import { bytes, counted, duration, joined, tidy } from "../model/format.ts";
import type { Report } from "../model/report.ts";
import { Card } from "../ui/layout.tsx";
import { Facts } from "../ui/text.tsx";
import { gpusText } from "./figures.tsx";

function readingsText({ recorder, interval_seconds: interval }: Report): string {
  const trouble = (count: number, one: string, many: string) => count > 0 && counted(count, one, many);
  return joined(
    interval ? `every ${duration(interval)}` : null,
    recorder.cpu_seconds !== null && `the recorder used ${duration(recorder.cpu_seconds)} of CPU time`,
    trouble(recorder.late_ticks, "late tick", "late ticks"),
    trouble(recorder.dropped_readings, "implausible reading dropped", "implausible readings dropped"),
    trouble(recorder.dropped_samples, "sample not written", "samples not written"),
  );
}

export function OriginCard({ report }: { report: Report }) {
  const { machine } = report;
  const code = (text: string | null) => text && <code>{tidy(text, 4096)}</code>;
  const line = (...parts: Parameters<typeof joined>) => tidy(joined(...parts), 600);
  const memory = report.host?.metrics.memory_total_bytes?.max;
  const environment = Object.entries(report.environment).map(([name, value]) => (
    <div key={name}>{code(`${name}=${value}`)}</div>
  ));
  return (
    <Card title="Where it ran">
      <Facts
        facts={[
          ["GPUs", gpusText(report.gpus) || "none was found"],
          [
            "Host",
            line(
              report.hostname,
              machine.processor,
              machine.cpus && `${machine.cpus} CPUs`,
              memory != null && `${bytes(memory)} of memory`,
            ),
          ],
          ["System", line(machine.system, machine.kernel && `Linux ${machine.kernel}`, machine.architecture)],
          [
            "Versions",
            line(
              report.driver_version && `driver ${report.driver_version}`,
              report.cuda_version && `CUDA ${report.cuda_version}`,
              report.gpuscope_version && `gpuscope ${report.gpuscope_version}`,
            ),
          ],
          ["Frameworks", line(...report.frameworks)],
          [report.subject === "log" ? "Log" : "Command", code(report.command)],
          ["Directory", code(report.directory)],
          ["Environment", environment.length > 0 && environment],
          ["Readings", readingsText(report)],
        ]}
      />
    </Card>
  );
}
