/** In seconds since the start. */
export interface Range {
  from: number;
  to: number;
}

export const lengthOf = (range: Range) => range.to - range.from;
export const middleOf = (range: Range) => (range.from + range.to) / 2;
export const clamp = (value: number, low: number, high: number) => Math.min(Math.max(value, low), high);
export const between = (a: number, b: number): Range => ({ from: Math.min(a, b), to: Math.max(a, b) });
export const shifted = (range: Range, by: number): Range => ({ from: range.from + by, to: range.to + by });

/** `factor` times as long, with `anchor` staying where it is on the screen. */
export function scaled(range: Range, factor: number, anchor = middleOf(range)): Range {
  return { from: anchor - (anchor - range.from) * factor, to: anchor + (range.to - anchor) * factor };
}

/** Moved into `bounds`, and no shorter than `least`. */
export function fitted(range: Range, bounds: Range, least: number): Range {
  const length = Math.min(Math.max(lengthOf(range), least), lengthOf(bounds));
  const from = clamp(middleOf(range) - length / 2, bounds.from, bounds.to - length);
  return { from, to: from + length };
}

/** Where a moment lies in a range, for CSS. */
export const position = (seconds: number, range: Range) => `${((seconds - range.from) / lengthOf(range)) * 100}%`;

/** The part of `part` that is in `range`, for CSS. */
export function extent(part: Range, range: Range) {
  const from = clamp(part.from, range.from, range.to);
  const to = clamp(part.to, range.from, range.to);
  return { left: position(from, range), width: `${((to - from) / lengthOf(range)) * 100}%` };
}
