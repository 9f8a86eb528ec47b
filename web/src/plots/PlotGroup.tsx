import { Plot, type PlotProps } from "./Plot.tsx";
import type { PlotSpec } from "./specs.ts";

interface Props extends Pick<PlotProps, "owner" | "lead" | "steps" | "events"> {
  plots: PlotSpec[];
  /** The GPU that all its plots are of. Using one of them calls `onUse`. */
  gpu?: number;
  onUse?: () => void;
  heading?: string;
  /** Side by side where there is room, and low, for when there are many groups. */
  compact?: boolean;
  /** Whether the steps are named over it. */
  lanes?: boolean;
  height?: number;
  absence?: (plot: PlotSpec) => string | undefined;
}

export function PlotGroup({ plots, gpu, onUse, heading, lead, events, compact, absence, ...shared }: Props) {
  const { lanes = true, height = compact ? 60 : 96 } = shared;
  if (plots.length === 0) return null;
  return (
    <div
      class="plot-group"
      data-gpu={gpu}
      onPointerDown={onUse}
      onKeyDown={(event) => event.key === "Enter" && onUse?.()}
    >
      {heading && <h3>{heading}</h3>}
      <div class={compact ? "plot-grid" : "plot-column stack"}>
        {plots.map((spec, index) => (
          <Plot
            key={spec.key}
            {...shared}
            spec={spec}
            lead={index === 0 && lead}
            height={height}
            events={events?.filter((event) => (spec.gpu === undefined ? index === 0 : event.gpu === spec.gpu))}
            lanes={lanes && index < (compact ? 2 : 1)}
            absence={absence?.(spec)}
          />
        ))}
      </div>
    </div>
  );
}
