import { useRef, useState } from "preact/hooks";
import { between, clamp, lengthOf, middleOf, scaled, shifted } from "../model/range.ts";
import type { Timeline } from "./timeline.ts";

/** Less is a click that slipped. */
const leastDragPixels = 5;
const keyStepsInView = 50;

/** What pointer and keys do on a plot. `active` is whether this plot holds the cursor. */
export function useGestures(timeline: Timeline) {
  const { range, cursor, selection } = timeline;
  const [active, setActive] = useState(false);
  const drag = useRef<{ pixel: number; seconds: number } | null>(null);
  const keyAnchor = useRef<number | null>(null);

  const secondsAt = (event: PointerEvent) => {
    const box = (event.currentTarget as HTMLElement).getBoundingClientRect();
    return range.from + clamp((event.clientX - box.left) / box.width, 0, 1) * lengthOf(range);
  };
  const point = (seconds: number | null) => {
    setActive(seconds !== null);
    cursor.set(seconds);
  };
  const deselect = () => {
    drag.current = keyAnchor.current = null;
    selection.set(null);
  };

  const move = (to: number, selecting: boolean) => {
    const next = clamp(to, range.from, range.to);
    keyAnchor.current = selecting ? (keyAnchor.current ?? cursor.value ?? middleOf(range)) : null;
    selection.set(keyAnchor.current === null ? null : between(keyAnchor.current, next));
    point(next);
  };

  const onKeyDown = (event: KeyboardEvent) => {
    const at = clamp(cursor.value ?? middleOf(range), range.from, range.to);
    const step = lengthOf(range) / keyStepsInView;
    const zoomIn = () => timeline.zoomTo(scaled(range, 0.5, at));
    const reset = () => {
      if (!drag.current && keyAnchor.current === null) timeline.reset();
      deselect();
    };
    const actions: Partial<Record<string, () => void>> = {
      ArrowLeft: () => move(at - step, event.shiftKey),
      ArrowRight: () => move(at + step, event.shiftKey),
      Home: () => move(range.from, event.shiftKey),
      End: () => move(range.to, event.shiftKey),
      "+": zoomIn,
      "=": zoomIn,
      "-": () => timeline.zoomTo(scaled(range, 2, at)),
      ",": () => timeline.zoomTo(shifted(range, -lengthOf(range) / 2)),
      ".": () => timeline.zoomTo(shifted(range, lengthOf(range) / 2)),
      Escape: reset,
      Enter: () => {
        if (selection.value) timeline.zoomTo(selection.value);
        else timeline.pick?.(at);
        deselect();
      },
    };
    const action = actions[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    action();
  };

  const handlers = {
    onKeyDown,
    onPointerDown(event: PointerEvent) {
      if (event.button !== 0) return;
      deselect();
      (event.currentTarget as HTMLElement).setPointerCapture(event.pointerId);
      drag.current = { pixel: event.clientX, seconds: secondsAt(event) };
      point(secondsAt(event));
    },
    onPointerMove(event: PointerEvent) {
      point(secondsAt(event));
      if (drag.current) selection.set(between(drag.current.seconds, secondsAt(event)));
    },
    onPointerUp(event: PointerEvent) {
      const start = drag.current;
      if (!start) return;
      deselect();
      if (Math.abs(event.clientX - start.pixel) < leastDragPixels) return timeline.pick?.(start.seconds);
      timeline.zoomTo(between(start.seconds, secondsAt(event)));
      point(null);
    },
    onPointerCancel: deselect,
    onPointerLeave: () => point(null),
    onDblClick: timeline.reset,
    onBlur() {
      if (keyAnchor.current !== null) deselect();
      if (active) point(null);
    },
  };
  return { active, handlers };
}
