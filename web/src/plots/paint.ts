// A canvas cannot use CSS, so these read the theme's colours from it.

import { theme } from "../state/theme.ts";
import type { Line } from "./specs.ts";

const known = new Map<string, string>();

export function token(name: string): string {
  const key = `${theme.value} ${name}`;
  const value = known.get(key) ?? getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  known.set(key, value);
  return value;
}

export const strokeOf = (line: Line) => token(`series-${line.colour}`);

/** The series' colours have six hex digits. */
export const tintOf = (line: Line, opacity: number) =>
  strokeOf(line) +
  Math.round(255 * opacity)
    .toString(16)
    .padStart(2, "0");

export const dashesOf = (line: Line) =>
  line.shape === "layer" ? [] : ([[], [5, 3], [1.5, 2.5], [8, 2.5, 1.5, 2.5]][line.texture % 4] ?? []);

/** Opaque, since layers are painted over each other. The hatchings are those of styles/fills.css. */
export function layerFill(line: Line, target: CanvasRenderingContext2D): CanvasPattern | string {
  const size = Math.round(7 * devicePixelRatio);
  const tile = Object.assign(document.createElement("canvas"), { width: size, height: size });
  const context = tile.getContext("2d");
  if (!context) return strokeOf(line);
  for (const fill of [token("surface"), tintOf(line, 0.3)]) {
    context.fillStyle = fill;
    context.fillRect(0, 0, size, size);
  }
  const hatching = line.texture % 3;
  if (hatching > 0) {
    context.strokeStyle = tintOf(line, 0.7);
    context.lineWidth = devicePixelRatio;
    context.moveTo(0, hatching === 1 ? size : 0);
    context.lineTo(size, hatching === 1 ? 0 : size);
    context.stroke();
  }
  return target.createPattern(tile, "repeat") ?? strokeOf(line);
}
