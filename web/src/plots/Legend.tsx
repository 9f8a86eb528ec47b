import { reading } from "../model/format.ts";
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

function valueText(meta: Meta, { unit }: PlotSpec, line: Line, index: number): string {
  const value = line.values[index];
  if (unit === "clock_reasons" && value != null) {
    return (
      meta.clock_reasons
        .filter(({ bit }) => value & bit)
        .map(({ label }) => label)
        .join(", ") || "none"
    );
  }
  const [least, most] = line.spread?.map((values) => reading(values[index], unit)) ?? [];
  return least === most ? reading(value, unit) : `${reading(value, unit)} (${least ?? ""} to ${most ?? ""})`;
}

/** The lines' names, with their readings at the cursor. `spoken` tells a screen reader of each change. */
export function Legend({ spec, spoken }: { spec: PlotSpec; spoken: boolean }) {
  const meta = useMeta();
  const timeline = useTimeline();
  const moment = useStore(timeline.cursor) ?? timeline.moment;
  const { seconds } = spec;
  // Times are rounded to the millisecond, and the last point may lie just short of the range's end.
  const slack = meta.interval_seconds;
  const inside = moment !== undefined && moment >= (seconds[0] ?? 0) - slack && moment <= (seconds.at(-1) ?? 0) + slack;
  const index = inside ? Math.min(indexAt(seconds, moment - 0.001), seconds.length - 1) : -1;
  const named = spec.lines.length > 1 || spec.key === "utilization_percent";
  return (
    <ul class="legend" aria-live={spoken ? "polite" : undefined}>
      {spec.lines.map((line) => (
        <li key={line.label}>
          {named && <Key line={line} />}
          {named && <bdi>{line.label}</bdi>}
          {moment !== undefined && <b>{valueText(meta, spec, line, index)}</b>}
        </li>
      ))}
    </ul>
  );
}
