import { useState } from "preact/hooks";
import { type Metric, metricId, type Scope, useMeta } from "../model/meta.ts";
import { lengthOf, scaled, shifted } from "../model/range.ts";
import { Button } from "../ui/controls.tsx";
import { Dialog } from "../ui/layout.tsx";
import { plotKeysId } from "./Plot.tsx";
import { useTimeline } from "./timeline.ts";

export function ZoomButtons() {
  const { range, bounds, zoomTo, selection } = useTimeline();
  const go = (next: typeof range) => () => {
    selection.set(null);
    zoomTo(next);
  };
  const half = lengthOf(range) / 2;
  const [atStart, atEnd] = [range.from <= bounds.from + 0.001, range.to >= bounds.to - 0.001];
  return (
    <div class="button-row" role="group" aria-label="Zoom">
      <Button icon="left" label="Earlier" disabled={atStart} onClick={go(shifted(range, -half))} />
      <Button icon="minus" label="Zoom out" disabled={atStart && atEnd} onClick={go(scaled(range, 2))} />
      <Button icon="plus" label="Zoom in" onClick={go(scaled(range, 0.5))} />
      <Button icon="right" label="Later" disabled={atEnd} onClick={go(shifted(range, half))} />
    </div>
  );
}

export function WholeRunButton() {
  const { zoomed, reset, selection } = useTimeline();
  const showAll = () => {
    selection.set(null);
    reset();
  };
  return (
    <Button disabled={!zoomed} onClick={showAll}>
      Whole run
    </Button>
  );
}

export function PlotKeys() {
  const { pick } = useTimeline();
  return (
    <p class="hint" id={plotKeysId}>
      <span>Drag to zoom{pick && ", click to choose a moment"}, double-click to go back.</span>
      <span>
        <kbd>←</kbd> <kbd>→</kbd> cursor
      </span>
      <span>
        <kbd>Shift</kbd> select
      </span>
      <span>
        <kbd>Enter</kbd> <kbd>+</kbd> <kbd>-</kbd> zoom
      </span>
      <span>
        <kbd>,</kbd> <kbd>.</kbd> pan
      </span>
      <span>
        <kbd>Esc</kbd> back
      </span>
    </p>
  );
}

interface PickerProps {
  chosen: readonly string[];
  onChange: (chosen: string[]) => void;
  /** Whether there can be readings of it. */
  offered: (scope: Scope, name: string) => boolean;
}

const scopes = [
  ["gpu", "GPU"],
  ["job", "Job"],
  ["host", "Host"],
] as const;

export function MetricPicker({ chosen, onChange, offered }: PickerProps) {
  const meta = useMeta();
  const [open, setOpen] = useState(false);
  const option = (scope: Scope, { name, label, help }: Metric) => {
    const id = metricId(scope, name);
    const toggle = () => onChange(chosen.includes(id) ? chosen.filter((each) => each !== id) : [...chosen, id]);
    return (
      <label key={id}>
        <input
          type="checkbox"
          checked={chosen.includes(id)}
          onChange={toggle}
          aria-label={label}
          aria-description={help}
        />
        <span>
          <b>{label}</b>
          <small>{help}</small>
        </span>
      </label>
    );
  };
  return (
    <>
      <Button icon="sliders" onClick={() => setOpen(true)}>
        Metrics
      </Button>
      {open && (
        <Dialog title="Metrics to plot" onClose={() => setOpen(false)}>
          {scopes.map(([scope, title]) => {
            const metrics = meta.metrics[scope].filter(({ name }) => offered(scope, name));
            return (
              metrics.length > 0 && (
                <fieldset key={scope} class="picker">
                  <legend>{title}</legend>
                  {metrics.map((metric) => option(scope, metric))}
                </fieldset>
              )
            );
          })}
        </Dialog>
      )}
    </>
  );
}
