import type { ComponentChildren } from "preact";
import { type Metric, metricId, type Scope, useMeta } from "../model/meta.ts";
import { lengthOf, scaled, shifted } from "../model/range.ts";
import { Button } from "../ui/controls.tsx";
import { Card, type CardProps, DialogButton } from "../ui/layout.tsx";
import { plotKeysId } from "./Plot.tsx";
import { plotsId, useTimeline } from "./timeline.ts";

function ZoomButtons() {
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
  const { zoomed, reset } = useTimeline();
  return (
    <Button disabled={!zoomed} onClick={reset}>
      Whole run
    </Button>
  );
}

const plotKeys = { "← →": "cursor", Shift: "select", "Enter + -": "zoom", ", .": "pan", Esc: "back" };

function PlotKeys() {
  const { pick } = useTimeline();
  return (
    <p class="hint" id={plotKeysId}>
      <span>Drag to zoom{pick && ", click to choose a moment"}, double-click to go back.</span>
      {Object.entries(plotKeys).map(([keys, action]) => (
        <span key={keys}>
          {keys.split(" ").map((key) => [<kbd key={key}>{key}</kbd>, " "])}
          {action}
        </span>
      ))}
    </p>
  );
}

export interface PickerProps {
  /** The ids of the plotted metrics. */
  chosen: readonly string[];
  setChosen: (chosen: string[]) => void;
  /** Whether there can be readings of it, where no server can be asked for more. */
  offered?: (scope: Scope, name: string) => boolean;
}

const scopes = [
  ["gpu", "GPU"],
  ["job", "Job"],
  ["host", "Host"],
] as const;

export function MetricPicker({ chosen, setChosen, offered }: PickerProps) {
  const meta = useMeta();
  const option = (scope: Scope, { name, label, help }: Metric) => {
    const id = metricId(scope, name);
    const toggle = () => setChosen(chosen.includes(id) ? chosen.filter((each) => each !== id) : [...chosen, id]);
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
  const group = ([scope, title]: (typeof scopes)[number]) => {
    const metrics = meta.metrics[scope].filter(
      ({ name }) => offered?.(scope, name) ?? (scope !== "job" || meta.has_job),
    );
    if (metrics.length === 0) return null;
    return (
      <fieldset key={scope} class="picker">
        <legend>{title}</legend>
        {metrics.map((metric) => option(scope, metric))}
      </fieldset>
    );
  };
  return (
    <DialogButton icon="sliders" label="Metrics" title="Metrics to plot">
      {scopes.map(group)}
    </DialogButton>
  );
}

type PlotsCardProps = Partial<CardProps> & Partial<Record<"before" | "after", ComponentChildren>>;

/** The card that holds a page's plots. `before` and `after` are the controls on either side of its zoom buttons. */
export function PlotsCard({ before = <WholeRunButton />, after, children, ...card }: PlotsCardProps) {
  return (
    <Card title="Timeline" class="long" {...card} id={plotsId} actions={[before, <ZoomButtons key="zoom" />, after]}>
      {children}
      <PlotKeys />
    </Card>
  );
}
