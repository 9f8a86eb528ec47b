import type { ComponentChildren } from "preact";
import { HoursBar, Open } from "../fleet/parts.tsx";
import { SourceLink } from "../lines/Sources.tsx";
import { tidy } from "../model/format.ts";
import { type Place, rangeText, reveal, useTimeline } from "../plots/timeline.ts";
import { Button } from "../ui/controls.tsx";
import { Meter } from "../ui/Shares.tsx";
import { Badge, Name } from "../ui/text.tsx";
import type { Cell } from "./blocks.ts";

/** Shows a part of the run in the plots. */
export function PlaceLink({ place, children }: { place: Place; children?: ComponentChildren }) {
  const timeline = useTimeline();
  return (
    <Button kind="link" icon="plot" onClick={() => reveal(timeline, place)}>
      <span class="screen-only">Show</span> {children ?? rangeText(timeline.clock, place)}
    </Button>
  );
}

export function CellView({ cell }: { cell: Cell }) {
  const { tone, look, value = 0, share, place, link, bar, source } = cell;
  if (!cell.text) return null;
  const text = tidy(cell.text, 4096);
  const title = cell.tooltip && tidy(cell.tooltip, 1000);
  if (place) return <PlaceLink place={place}>{text}</PlaceLink>;
  if (link) return <Open {...link}>{<Name text={cell.text} whole={cell.tooltip} />}</Open>;
  if (source) return <SourceLink source={source} text={text} title={title} />;
  if (bar) return <HoursBar text={text} shares={bar} />;
  if (look === "code") return <code>{text}</code>;
  if (look === "badge")
    return (
      <Badge tone={tone && tone !== "strong" ? tone : "neutral"} title={title}>
        {text}
      </Badge>
    );
  if (look === "change")
    return (
      <span class="change">
        <b>{text}</b>
        <span class="change-track" aria-hidden="true">
          <span class={value < 0 ? "less" : "more"} style={{ width: `${Math.min(Math.abs(value), 100) / 2}%` }} />
        </span>
      </span>
    );
  if (share !== undefined)
    return (
      <Meter share={share} fill="colour-grey">
        {text}
      </Meter>
    );
  return (
    <bdi class={tone && `toned ${tone}`} title={title}>
      {text}
    </bdi>
  );
}
