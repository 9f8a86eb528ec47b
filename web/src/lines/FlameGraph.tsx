import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useState } from "preact/hooks";
import { duration, joined, percent, tidy } from "../model/format.ts";
import { Button } from "../ui/controls.tsx";
import { useSize } from "../ui/useSize.ts";
import { type Box, follow, layOut, neighbour, pathOf } from "./boxes.ts";
import { colours, type Graph } from "./profile.ts";
import { SourceLink } from "./Sources.tsx";

const narrowestPixels = 3;
const leastPixelsForText = 28;
/** A taller graph scrolls. */
const mostLevels = 26;
const leastLevels = 5;

function costText(box: Box, graph: Graph): string {
  const share = (100 * box.seconds) / graph.seconds;
  return `${duration(box.seconds)}, ${share < 1 ? "<1%" : percent(share)}`;
}

/** The user's own line is known by its place and text, and a library's frame by its function. */
function wordsOf({ frame }: Box, graph: Graph): [string, string] {
  if (!frame) return [graph.label, duration(graph.seconds)];
  const [name, place] = [tidy(frame.name), tidy(frame.place ?? "")];
  return frame.kind === "own" && place ? [place, frame.code ? tidy(frame.code) : name] : [name, place];
}

function Details({ box, graph, children }: { box: Box; graph: Graph; children: ComponentChildren }) {
  const { frame } = box;
  return (
    <div class="flame-details" role="group" aria-label="The chosen frame">
      <p class="row">
        <b>{costText(box, graph)}</b>
        <bdi class="name">{tidy(frame?.name ?? graph.label)}</bdi>
        {children}
      </p>
      <p class="row">
        {frame?.place && <SourceLink source={frame.source} text={tidy(frame.place)} />}
        {frame?.code && <code class="name">{tidy(frame.code)}</code>}
        {!frame && <span class="note screen-only name">Click a frame to zoom. The arrow keys and Enter work too.</span>}
      </p>
    </div>
  );
}

export function FlameGraph({ graph, ground }: { graph: Graph; ground: Box }) {
  const [area, pixels] = useSize("width");
  const [zoomPath, setZoomPath] = useState<string[]>([]);
  const [chosenPath, setChosenPath] = useState<string[]>([]);
  const [pointed, point] = useState<Box>();
  useLayoutEffect(() => point(undefined), [ground]);

  const least = narrowestPixels / Math.max(pixels, 1);
  const zoomed = follow(ground, zoomPath);
  const placed = useMemo(() => layOut(zoomed, least), [zoomed, least]);
  // The height is that of the whole graph, so that a zoom moves nothing on the page.
  const wholeLevels = useMemo(() => Math.max(...layOut(ground, least).map(({ level }) => level + 1)), [ground, least]);
  const levels = Math.max(...placed.map(({ level }) => level + 1));
  const wanted = follow(ground, chosenPath);
  const chosen = placed.some(({ box }) => box === wanted) ? wanted : zoomed;
  const zoomLevel = pathOf(zoomed).length;

  const showAll = () => {
    setZoomPath([]);
    area.current?.querySelector("button")?.focus({ preventScroll: true });
  };
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key === "Escape") setZoomPath([]);
    const from = placed.find(({ box }) => box === chosen);
    if (!from || !event.key.startsWith("Arrow") || event.altKey) return;
    event.preventDefault();
    point(undefined);
    const next = neighbour(placed, from, event.key);
    if (next) area.current?.querySelectorAll("button")[placed.indexOf(next)]?.focus();
  };
  return (
    <>
      <div
        class={`flames ${colours[graph.id]}`}
        role="application"
        aria-label={`Flame graph: ${graph.label}`}
        style={{ "--levels": Math.min(Math.max(wholeLevels, leastLevels), mostLevels) }}
        tabIndex={-1}
        onKeyDown={onKeyDown}
        onPointerLeave={() => point(undefined)}
      >
        <div ref={area} style={{ "--levels": levels }}>
          {placed.map(({ box, level, left, width }) => {
            const [first, second] = wordsOf(box, graph);
            return (
              <button
                key={box}
                type="button"
                class={`${box.frame?.kind ?? "ground"} ${level < zoomLevel ? "passed" : ""}`}
                style={{ left: `${100 * left}%`, width: `${100 * width}%`, "--level": level }}
                tabIndex={box === chosen ? 0 : -1}
                aria-label={joined(first, box.frame && second, costText(box, graph))}
                onPointerMove={() => point(box)}
                onFocus={() => setChosenPath(pathOf(box))}
                onClick={() => {
                  setChosenPath(pathOf(box));
                  setZoomPath(pathOf(box));
                }}
              >
                {width * pixels >= leastPixelsForText && (
                  <bdi>
                    <b>{first}</b> {second}
                  </bdi>
                )}
              </button>
            );
          })}
        </div>
      </div>
      <Details box={pointed ?? chosen} graph={graph}>
        {zoomed !== ground && (
          <span class="actions screen-only">
            <Button kind="link" onClick={showAll}>
              Reset the zoom
            </Button>
          </span>
        )}
      </Details>
    </>
  );
}
