import type { ComponentChildren } from "preact";
import type { GpuEvent } from "../model/report.ts";
import type { Band } from "../model/series.ts";
import { Plot } from "./Plot.tsx";
import type { PlotSpec } from "./specs.ts";

interface Props {
  plots: PlotSpec[];
  owner?: string;
  /** The GPU that all its plots are of. Using one of them calls `onUse`. */
  gpu?: number;
  onUse?: () => void;
  heading?: string;
  /** Stands before the first plot's title, and so needs no line of its own. */
  lead?: ComponentChildren;
  steps: Band[];
  events?: GpuEvent[];
  /** Side by side where there is room, and low, for when there are many groups. */
  compact?: boolean;
  /** Whether the steps are named over it. */
  lanes?: boolean;
  height?: number;
  absence?: (plot: PlotSpec) => string | undefined;
}

export function PlotGroup({
  plots,
  owner,
  gpu,
  onUse,
  heading,
  lead,
  steps,
  events,
  compact = false,
  lanes = true,
  height = compact ? 60 : 96,
  absence,
}: Props) {
  if (plots.length === 0) return null;
  return (
    <div
      class="plot-group"
      data-gpu={gpu}
      onPointerDown={onUse}
      onKeyDown={(event) => event.key === "Enter" && onUse?.()}
    >
      {heading && <h3>{heading}</h3>}
      <div class={compact ? "plot-grid" : "plot-column"}>
        {plots.map((spec, index) => (
          <Plot
            key={spec.key}
            spec={spec}
            owner={owner}
            lead={index === 0 && lead}
            height={height}
            steps={steps}
            events={events?.filter((event) => (spec.gpu === undefined ? index === 0 : event.gpu === spec.gpu))}
            lanes={lanes && index < (compact ? 2 : 1)}
            absence={absence?.(spec)}
          />
        ))}
      </div>
    </div>
  );
}
