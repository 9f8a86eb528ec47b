import { createContext } from "preact";
import { useContext, useMemo, useState } from "preact/hooks";
import { elapsed, timeOfDay } from "../model/format.ts";
import type { Meta } from "../model/meta.ts";
import { fitted, lengthOf, type Range } from "../model/range.ts";
import { Store } from "../state/store.ts";

export interface Clock {
  /** Added to a moment, it makes round ticks round on this clock. */
  offset: number;
  text: (seconds: number, step?: number) => string;
}

/** Live it is the time of day, and in a recording the time since the start, as in its report. */
export function clockOf({ mode, start_unix_seconds: start, end_seconds: end }: Meta): Clock {
  if (mode !== "live" || start === null)
    return { offset: 0, text: (seconds, step) => elapsed(seconds, step, end >= 3600) };
  return {
    offset: start - 60 * new Date().getTimezoneOffset(),
    text: (seconds, step) => timeOfDay(start + seconds, step),
  };
}

/** The time axis that all plots of a page share. */
export interface Timeline {
  range: Range;
  bounds: Range;
  /** Whether the reader chose the range. Otherwise it follows the data. */
  zoomed: boolean;
  zoomTo: (range: Range) => void;
  reset: () => void;
  clock: Clock;
  cursor: Store<number | null>;
  /** What is being dragged over. */
  selection: Store<Range | null>;
  /** Whose readings the legends give while there is no cursor. */
  moment?: number;
  /** Where a click can choose that moment, which is then marked. */
  pick?: (seconds: number) => void;
  /** Brings one GPU's plots into view; without one, those of the job. */
  showGpu?: (index: number | undefined) => void;
}

/** `window` is the length that shows until the reader zooms, or Infinity for all. */
export function useZoom(meta: Meta, data: Range, window = Infinity): Timeline {
  const [chosen, choose] = useState<Range | null>(null);
  const shared = useMemo(
    () => ({ cursor: new Store<number | null>(null), selection: new Store<Range | null>(null) }),
    [],
  );
  const clock = useMemo(() => clockOf(meta), [meta]);
  const to = Math.max(data.to, data.from + 0.001);
  // A live window has its full length from the start, and fills from the right.
  const home = { from: meta.mode === "live" ? to - window : Math.max(data.from, to - window), to };
  const bounds = { from: Math.min(data.from, home.from), to };
  const zoomTo = (range: Range) => {
    const next = fitted(range, bounds, Math.max(4 * meta.interval_seconds, 0.2));
    choose(window === Infinity && lengthOf(next) > 0.999 * lengthOf(bounds) ? null : next);
  };
  const reset = () => {
    shared.selection.set(null);
    choose(null);
  };
  return { ...shared, clock, bounds, range: chosen ?? home, zoomed: chosen !== null, zoomTo, reset };
}

export const TimelineContext = createContext<Timeline | null>(null);

export function useTimeline(): Timeline {
  const timeline = useContext(TimelineContext);
  if (!timeline) throw new Error("No TimelineContext is above this component.");
  return timeline;
}

export const plotsId = "plots";

/** A part of the run, and the GPU on which it happened if there is just one. */
export type Place = Range & { gpu?: number };

/** Shows a part of the run with some of what is around it, and brings the plots into view. */
export function reveal(timeline: Timeline, part: Place): void {
  const margin = Math.max(0.08 * lengthOf(part), lengthOf(part) < 1 ? 2 : 0);
  timeline.zoomTo({ from: part.from - margin, to: part.to + margin });
  timeline.selection.set(part);
  timeline.showGpu?.(part.gpu);
  // The GPU's plots may only be there after the next rendering.
  setTimeout(() => {
    const plots = document.getElementById(plotsId);
    const own = plots?.querySelector(`[data-gpu="${part.gpu ?? ""}"]`);
    (own ?? plots)?.querySelector<HTMLElement>(".plot-area")?.focus({ preventScroll: true });
    plots?.scrollIntoView({ block: "start" });
    own?.scrollIntoView({ block: "nearest" });
  });
}

export function rangeText(clock: Clock, range: Range): string {
  const step = Math.max(lengthOf(range) / 30, 0.1);
  const [from, to] = [clock.text(range.from, step), clock.text(range.to, step)];
  return from === to ? from : `${from} – ${to}`;
}

/** What to fetch for a range: a reading more at each end, so that lines reach the plot's edges. */
export const withMargins = (meta: Meta, range: Range): Range => ({
  from: Math.max(range.from - meta.interval_seconds, meta.first_seconds),
  to: range.to + meta.interval_seconds,
});
