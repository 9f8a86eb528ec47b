import type { ComponentChildren } from "preact";
import type { GpuEvent } from "../model/report.ts";
import type { Band } from "../model/series.ts";
import { useSize } from "../ui/useSize.ts";
import { Canvas } from "./Canvas.tsx";
import { Legend } from "./Legend.tsx";
import { Cursor, EventMarks, StepLanes, TimeAxis } from "./marks.tsx";
import type { PlotSpec } from "./specs.ts";
import { scaleText } from "./ticks.ts";
import { useTimeline } from "./timeline.ts";
import { useGestures } from "./useGestures.ts";

export const plotKeysId = "plot-keys";

export interface PlotProps {
  spec: PlotSpec;
  /** Whose it is, where the title does not say. */
  owner?: string;
  /** Stands before its title, and so needs no line of its own. */
  lead?: ComponentChildren;
  height: number;
  steps: Band[];
  events?: GpuEvent[];
  /** Whether it names the steps. The plots under it only have their bands. */
  lanes: boolean;
  /** Why it has no lines. */
  absence?: string;
}

export function Plot({ spec, owner, lead, height, steps, events = [], lanes, absence = "No readings" }: PlotProps) {
  const timeline = useTimeline();
  const [element, width] = useSize("width");
  const { active, handlers } = useGestures(timeline);
  const label = owner ? `${owner}: ${spec.title}` : spec.title;
  const empty = spec.lines.length === 0;
  const bands = steps.filter((step) => step.depth === 0);
  const scale = empty ? [] : height < 70 ? [spec.top, 0] : [spec.top, spec.top / 2, 0];
  return (
    <figure class="plot" aria-label={label}>
      <figcaption>
        <span class="plot-title" title={spec.help}>
          {lead} {/* The legend says as much as "Load". */}
          {!(lead && spec.key === "utilization_percent") && spec.title}{" "}
          {spec.note && <span class="note">{spec.note}</span>}
        </span>
        <Legend spec={spec} spoken={active && document.activeElement === element.current} />
      </figcaption>
      {lanes && steps.length > 0 && <StepLanes steps={steps} width={width} />}
      <div class="scale" aria-hidden="true">
        {scale.map((value) => (
          <span key={value}>{scaleText(value, spec.unit)}</span>
        ))}
      </div>
      <div
        class="plot-area"
        ref={element}
        style={{ height: `${height}px` }}
        tabIndex={0}
        role="application"
        aria-label={`${label}, a plot`}
        aria-describedby={plotKeysId}
        {...handlers}
      >
        {empty && <span class="absence">{absence}</span>}
        {!empty && width > 0 && (
          <Canvas spec={spec} range={timeline.range} bands={bands} width={width} height={height} />
        )}
        <EventMarks events={events} />
        <Cursor labelled={active} />
      </div>
      <TimeAxis width={width} />
    </figure>
  );
}
