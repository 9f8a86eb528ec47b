import { useLayoutEffect, useRef } from "preact/hooks";
import uPlot from "uplot";
import type { Range } from "../model/range.ts";
import type { Band, Values } from "../model/series.ts";
import { theme } from "../state/theme.ts";
import { dashesOf, layerFill, strokeOf, tintOf, token } from "./paint.ts";
import type { Line, PlotSpec } from "./specs.ts";

interface Props {
  spec: PlotSpec;
  range: Range;
  bands: Band[];
  width: number;
  height: number;
}

/** A reading between two gaps has no line, so it gets a dot. */
function lonePoints(plot: uPlot, series: number): number[] | null {
  const values = plot.data[series] ?? [];
  const lone = [];
  for (let index = 0; index < values.length; index++) {
    if (values[index] != null && values[index - 1] == null && values[index + 1] == null) lone.push(index);
  }
  return lone.length > 0 ? lone : null;
}

/** From the back to the front. The tallest layer comes first, since each is filled down to zero. */
function paintOrder(lines: Line[]): { line: Line; values: Values }[] {
  const sums: number[] = [];
  const drawn = lines.map((line) => ({
    line,
    values:
      line.shape === "layer"
        ? line.values.map((value, at) => (value === null ? null : (sums[at] = (sums[at] ?? 0) + value)))
        : line.values,
  }));
  const of = (shape: Line["shape"]) => drawn.filter(({ line }) => line.shape === shape);
  return [...of("area"), ...of("layer").reverse(), ...of("limit"), ...of("line")];
}

/** Among many points, a thick line would be a blot. */
const widthOf = (line: Line) => (line.shape === "limit" || line.values.length > 500 ? 1 : 1.5);

function seriesOf(line: Line): uPlot.Series {
  const fills: Partial<Record<Line["shape"], uPlot.Series.Fill>> = {
    area: () => tintOf(line, line.spread ? 0.14 : 0.22),
    layer: (plot) => layerFill(line, plot.ctx),
  };
  return {
    stroke: () => strokeOf(line),
    fill: fills[line.shape],
    width: widthOf(line),
    dash: dashesOf(line).map((length) => length * devicePixelRatio),
    points: { show: false, filter: lonePoints, size: 3, width: 0, fill: () => strokeOf(line) },
  };
}

function paintBackground(plot: uPlot, bands: Band[]): void {
  const { ctx, bbox } = plot;
  const hair = Math.max(Math.round(devicePixelRatio), 1);
  const x = (seconds: number) =>
    Math.round(Math.min(Math.max(plot.valToPos(seconds, "x", true), -hair), bbox.width + hair));
  ctx.save();
  bands.forEach((band, index) => {
    const [left, right] = [x(band.start_seconds), x(band.end_seconds)];
    if (right - left < 6 * hair) return;
    ctx.fillStyle = token("band");
    if (index % 2 === 0) ctx.fillRect(left, bbox.top, right - left, bbox.height);
    ctx.fillStyle = token("grid");
    for (const edge of [left, right]) ctx.fillRect(edge, bbox.top, hair, bbox.height);
  });
  ctx.fillStyle = token("grid");
  for (const share of [0, 0.5, 1]) ctx.fillRect(0, Math.round(bbox.top + share * bbox.height), bbox.width, hair);
  ctx.restore();
}

/** Only the lines. Scales, legend and cursor are HTML around it, so they can be read aloud, and print at any width. */
export function Canvas(props: Props) {
  const { spec, range, bands, width, height } = props;
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot | null>(null);
  const latest = useRef(props);
  latest.current = props;

  const drawn = paintOrder(spec.lines);
  const spread = spec.lines.filter((line) => line.spread);
  // uPlot is told its lines once, so another set of them needs another uPlot.
  const looks = drawn
    .map(({ line }) => [line.shape, line.colour, line.texture, widthOf(line), Boolean(line.spread)].join())
    .join(" ");

  useLayoutEffect(() => {
    if (!holder.current) return;
    const edge: uPlot.Series = { stroke: "transparent", width: 0, points: { show: false } };
    const made = new uPlot(
      {
        width,
        height,
        padding: [2, 0, 2, 0],
        legend: { show: false },
        cursor: { show: false },
        axes: [{ show: false }, { show: false }],
        scales: {
          x: { time: false, range: () => [latest.current.range.from, latest.current.range.to] },
          y: { range: () => [0, latest.current.spec.top] },
        },
        series: [{}, ...spread.flatMap(() => [{ ...edge }, { ...edge }]), ...drawn.map(({ line }) => seriesOf(line))],
        bands: spread.map((line, index) => ({ series: [2 * index + 2, 2 * index + 1], fill: () => tintOf(line, 0.2) })),
        hooks: { drawClear: [(self) => paintBackground(self, latest.current.bands)] },
      },
      undefined,
      holder.current,
    );
    plot.current = made;
    const unsubscribe = theme.subscribe(() => made.redraw(false));
    return () => {
      unsubscribe();
      made.destroy();
    };
  }, [looks]);

  useLayoutEffect(() => {
    if (plot.current?.width !== width || plot.current.height !== height) plot.current?.setSize({ width, height });
    plot.current?.setData([
      spec.seconds,
      ...spread.flatMap((line) => line.spread ?? []),
      ...drawn.map(({ values }) => values),
    ]);
  }, [looks, spec.seconds, spec.top, spec.lines[0]?.values, range.from, range.to, bands.length, width, height]);

  return <div class="canvas" ref={holder} />;
}
