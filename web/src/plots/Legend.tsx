import { type Reading, reading, type Unit } from "../model/format.ts";
import { type Meta, useMeta } from "../model/meta.ts";
import { indexAt } from "../model/series.ts";
import { useStore } from "../state/store.ts";
import { dashesOf } from "./paint.ts";
import type { Line, PlotSpec } from "./specs.ts";
import { useTimeline } from "./timeline.ts";

function Key({ line }: { line: Line }) {
  if (line.shape === "area" || line.shape === "layer") {
    return <span class={`swatch fill tinted colour-${line.colour} hatch-${line.texture % 3}`} />;
  }
  return (
    <svg class={`stroke colour-${line.colour}`} viewBox="0 0 18 4" aria-hidden="true">
      <path d="M0 2h18" stroke-dasharray={dashesOf(line).join(" ") || undefined} />
    </svg>
  );
}

function valueText(meta: Meta, value: Reading, unit: Unit): string {
  if (unit !== "clock_reasons" || value == null) return reading(value, unit);
  return (
    meta.clock_reasons
      .filter(({ bit }) => value & bit)
      .map(({ label }) => label)
      .join(", ") || "none"
  );
}

/** The least and the most within a thinned point. */
function spreadText(line: Line, index: number, unit: Unit): string {
  const [least = "", most = ""] = line.spread?.map((values) => reading(values[index], unit)) ?? [];
  return least === most || unit === "clock_reasons" ? "" : `${least} to ${most}`;
}

function Entries({ spec, moment, spread }: { spec: PlotSpec; moment: number | undefined; spread?: boolean }) {
  const meta = useMeta();
  const { seconds, unit } = spec;
  // Times are rounded to the millisecond, and the last point may lie just short of the range's end.
  const slack = meta.interval_seconds;
  const inside = moment !== undefined && moment >= (seconds[0] ?? 0) - slack && moment <= (seconds.at(-1) ?? 0) + slack;
  const index = inside ? Math.min(indexAt(seconds, moment - 0.001), seconds.length - 1) : -1;
  const title = spec.title.toLowerCase();
  // A lone line needs no name where the title has it.
  const named =
    spec.lines.length > 1 || !(title.endsWith("memory") || title.includes(spec.lines[0]?.label.toLowerCase() ?? ""));
  return spec.lines.map((line) => (
    <li key={line.label}>
      {spec.lines.length > 1 && <Key line={line} />}
      {named && <bdi>{line.label}</bdi>}
      {moment !== undefined && <b>{valueText(meta, line.values[index], unit)}</b>}
      {spread && spreadText(line, index, unit)}
    </li>
  ));
}

/** The lines' names, with their readings. `spoken` tells a screen reader of each move of the cursor. */
export function Legend({ spec, spoken }: { spec: PlotSpec; spoken: boolean }) {
  const timeline = useTimeline();
  const cursor = useStore(timeline.cursor);
  return (
    <>
      <ul class="legend">
        <Entries spec={spec} moment={timeline.moment} />
      </ul>
      {cursor !== null && (
        <ul class="legend at-cursor" aria-live={spoken ? "polite" : undefined}>
          <Entries spec={spec} moment={cursor} spread />
        </ul>
      )}
    </>
  );
}
