import { reading, type Unit } from "../model/format.ts";
import { lengthOf, type Range } from "../model/range.ts";

const [minute, hour, day] = [60, 3600, 86400];
const steps = [
  ...[0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30],
  ...[1, 2, 5, 10, 15, 30].map((count) => count * minute),
  ...[1, 2, 3, 6, 12].map((count) => count * hour),
];

/** At most `most` round moments. */
export function timeTicks(range: Range, most: number, offset: number): { step: number; ticks: number[] } {
  const least = lengthOf(range) / Math.max(most, 2);
  const step = steps.find((each) => each >= least) ?? day * Math.ceil(least / day);
  const ticks = [];
  for (let count = Math.ceil((range.from + offset) / step); count * step - offset <= range.to; count++) {
    ticks.push(count * step - offset);
  }
  return { step, ticks };
}

/** A round top for a scale, whose half is round too. */
export function topFor(peak: number, unit: Unit): number {
  if ((unit === "percent" || unit === "celsius") && peak <= 105) return 100;
  const binary = unit === "bytes" || unit === "bytes_per_second";
  const least = Math.max(peak, binary ? 2048 : 2);
  const base = binary ? 1024 ** Math.floor(Math.log2(least) / 10) : 1;
  const decade = 10 ** Math.floor(Math.log10(least / base));
  const factors = decade === 1 ? [2, 4, 6, 8, 10] : [1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10];
  const top = decade * (factors.find((factor) => factor * decade * base >= least) ?? 10);
  return base * (binary && top === 1000 ? 1024 : top);
}

export const scaleText = (value: number, unit: Unit) =>
  value === 0 ? "0" : reading(value, unit).replace(/(\d\d)\.\d |\.0 /, "$1 ");
