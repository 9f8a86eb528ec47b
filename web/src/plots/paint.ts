// A canvas cannot use CSS, so these read the theme's colours from it.

import { theme } from "../state/theme.ts";
import type { Line } from "./specs.ts";

const known = new Map<string, string>();

/** The bundler shortens a colour such as #ffffff, and what follows needs all six digits. */
const inFull = (colour: string) => colour.replace(/^#(\w)(\w)(\w)$/, "#$1$1$2$2$3$3");

export function token(name: string): string {
  const key = `${theme.value} ${name}`;
  const value =
    known.get(key) ?? inFull(getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim());
  known.set(key, value);
  return value;
}

export const strokeOf = (line: Line) => token(`series-${line.colour}`);

export const tintOf = (line: Line, opacity: number) =>
  strokeOf(line) +
  Math.round(255 * opacity)
    .toString(16)
    .padStart(2, "0");

export const dashesOf = (line: Line) =>
  line.shape === "layer" ? [] : ([[], [5, 3], [1.5, 2.5], [8, 2.5, 1.5, 2.5]][line.texture % 4] ?? []);

/** Opaque, since layers are painted over each other. The hatchings are those of styles/fills.css. */
export function layerFill(line: Line, target: CanvasRenderingContext2D): CanvasPattern | string {
  const channels = (colour: string) => [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  const surface = channels(token("surface"));
  const plain = `rgb(${channels(strokeOf(line))
    .map((value, at) => 0.3 * value + 0.7 * (surface[at] ?? 0))
    .join()})`;
  const hatching = line.texture % 3;
  if (hatching === 0) return plain;
  const size = Math.round(7 * devicePixelRatio);
  const tile = Object.assign(document.createElement("canvas"), { width: size, height: size });
  const context = tile.getContext("2d");
  if (!context) return plain;
  context.fillStyle = plain;
  context.fillRect(0, 0, size, size);
  context.strokeStyle = tintOf(line, 0.7);
  context.lineWidth = devicePixelRatio;
  context.moveTo(0, hatching === 1 ? size : 0);
  context.lineTo(size, hatching === 1 ? 0 : size);
  context.stroke();
  return target.createPattern(tile, "repeat") ?? plain;
}
