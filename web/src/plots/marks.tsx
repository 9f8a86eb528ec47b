// What lies over and around a plot's canvas, placed by time.

import { duration, tidy } from "../model/format.ts";
import { extent, lengthOf, position, type Range } from "../model/range.ts";
import type { GpuEvent } from "../model/report.ts";
import type { Band } from "../model/series.ts";
import { useStore } from "../state/store.ts";
import { Icon } from "../ui/Icon.tsx";
import { timeTicks } from "./ticks.ts";
import { rangeText, useTimeline } from "./timeline.ts";

const within = (seconds: number, range: Range) => seconds >= range.from && seconds <= range.to;
const mostLanes = 3;
const mostEvents = 30;

export function TimeAxis({ width }: { width: number }) {
  const { range, clock } = useTimeline();
  const { step, ticks } = timeTicks(range, Math.min(width / 62, 4 + width / 240), clock.offset);
  // A label at the right edge would be cut off.
  const last = range.to - (lengthOf(range) * 22) / Math.max(width, 100);
  return (
    <div class="time-axis" aria-hidden="true">
      {ticks
        .filter((tick) => tick <= last)
        .map((tick) => (
          <span key={tick} style={{ left: position(tick, range) }}>
            {clock.text(tick, step)}
          </span>
        ))}
    </div>
  );
}

export function Cursor({ labelled }: { labelled: boolean }) {
  const { range, clock, cursor, selection, moment, pick } = useTimeline();
  const at = useStore(cursor);
  const selected = useStore(selection);
  return (
    <>
      {selected && <div class="selection" style={extent(selected, range)} />}
      {pick && moment !== undefined && within(moment, range) && (
        <div class="moment" style={{ left: position(moment, range) }} />
      )}
      {at !== null && within(at, range) && (
        <div class="cursor" style={{ left: position(at, range) }}>
          {labelled && (
            <span class={at > range.to - lengthOf(range) / 4 ? "before" : undefined}>
              {clock.text(at, lengthOf(range) / 200)}
            </span>
          )}
        </div>
      )}
    </>
  );
}

export function EventMarks({ events }: { events: GpuEvent[] }) {
  const { range, clock } = useTimeline();
  const shown = events.filter((event) => within(event.seconds, range)).slice(0, mostEvents);
  return shown.map((event, index) => {
    const tone = event.kind === "recovered" ? "good" : "critical";
    const text = `${clock.text(event.seconds)} ${event.text}`;
    const left = position(event.seconds, range);
    return (
      <span key={index} class={`event ${tone}`} style={{ left }} role="img" aria-label={text} title={text}>
        <Icon name={tone} />
      </span>
    );
  });
}

/** The steps' names, a lane for each depth. A click zooms to one. */
export function StepLanes({ steps, width }: { steps: Band[]; width: number }) {
  const { range, clock, zoomTo } = useTimeline();
  const depths = [...new Set(steps.map((step) => step.depth))].sort((a, b) => a - b).slice(0, mostLanes);
  const band = (step: Band, index: number) => {
    const part = { from: step.start_seconds, to: step.end_seconds };
    const pixels = (width * (Math.min(part.to, range.to) - Math.max(part.from, range.from))) / lengthOf(range);
    if (pixels < 0) return null;
    const name = tidy(step.name, 80);
    const title = `${name}: ${duration(lengthOf(part))}, ${rangeText(clock, part)}`;
    if (pixels < 24) return <span key={index} style={extent(part, range)} title={title} />;
    return (
      <button key={index} type="button" style={extent(part, range)} title={title} onClick={() => zoomTo(part)}>
        <bdi>{name}</bdi>
      </button>
    );
  };
  return (
    <div class="lanes" role="group" aria-label="Steps in the plot">
      {depths.map((depth) => (
        <div key={depth} class="lane">
          {steps.filter((step) => step.depth === depth).map(band)}
        </div>
      ))}
    </div>
  );
}
