// Figures as the terminal writes them, so that the page and `gpuscope report` read alike.

export type Unit =
  | "percent"
  | "bytes"
  | "bytes_per_second"
  | "celsius"
  | "watts"
  | "joules"
  | "megahertz"
  | "seconds"
  | "count"
  | "clock_reasons";

export type Reading = number | null | undefined;

/** Unknown is never shown as zero. */
export const unknown = "–";

const whole = (value: number) => Math.round(value).toString();
const twoDigits = (value: number) => Math.floor(value).toString().padStart(2, "0");

export function bytes(value: Reading): string {
  if (value == null) return unknown;
  // Each unit ends where its rounded figure would need a fourth digit.
  if (value < 999.5) return `${whole(value)} B`;
  if (value < 999.5 * 2 ** 10) return `${whole(value / 2 ** 10)} KiB`;
  if (value < 999.5 * 2 ** 20) return `${whole(value / 2 ** 20)} MiB`;
  if (value < 999.5 * 2 ** 30) return `${(value / 2 ** 30).toFixed(1)} GiB`;
  return `${(value / 2 ** 40).toFixed(1)} TiB`;
}

export function percent(value: Reading): string {
  return value == null ? unknown : `${whole(value)}%`;
}

export function energy(joules: Reading, estimated = false): string {
  if (joules == null) return unknown;
  const mark = estimated ? "~" : "";
  if (joules < 999.5) return `${mark}${whole(joules)} J`;
  return joules < 999_950 ? `${mark}${(joules / 1e3).toFixed(1)} kJ` : `${mark}${(joules / 1e6).toFixed(1)} MJ`;
}

/** A length of time. */
export function duration(seconds: Reading): string {
  if (seconds == null) return unknown;
  if (seconds === 0) return "0 s";
  if (seconds < 0.001) return `${whole(seconds * 1e6)} µs`;
  if (seconds < 0.9995) return `${whole(seconds * 1e3)} ms`;
  if (seconds < 120) return `${seconds.toFixed(1)} s`;
  const rounded = Math.round(seconds);
  const pair = (large: number, largeUnit: string, small: number, smallUnit: string) =>
    `${Math.floor(large)} ${largeUnit}` + (small < 1 ? "" : ` ${Math.floor(small)} ${smallUnit}`);
  if (rounded < 3600) return pair(rounded / 60, "min", rounded % 60, "s");
  if (rounded < 2 * 86400) return pair(rounded / 3600, "h", (rounded / 60) % 60, "min");
  return pair(rounded / 86400, "d", (rounded / 3600) % 24, "h");
}

/** As many decimals as it takes to tell apart times that are `step` seconds apart. */
const decimalsFor = (step: number) => (step >= 1 ? 0 : step >= 0.1 ? 1 : 2);

/** A moment, as the time since the start. */
export function elapsed(seconds: number, step = 1, withHours = false): string {
  const decimals = decimalsFor(step);
  const size = Number(Math.abs(seconds).toFixed(decimals));
  const rest = (size % 60).toFixed(decimals).padStart(decimals > 0 ? decimals + 3 : 2, "0");
  const minutes =
    size < 3600 && !withHours ? Math.floor(size / 60) : `${Math.floor(size / 3600)}:${twoDigits((size / 60) % 60)}`;
  return `${seconds < 0 && size > 0 ? "−" : ""}${minutes}:${rest}`;
}

/** A moment, as the time of day where the reader is. */
export function timeOfDay(unixSeconds: number, step = 1): string {
  const decimals = decimalsFor(step);
  const date = new Date(Math.round(unixSeconds * 10 ** decimals) * 10 ** (3 - decimals));
  const fraction = decimals > 0 ? (date.getMilliseconds() / 1000).toFixed(decimals).slice(1) : "";
  return [date.getHours(), date.getMinutes(), date.getSeconds()].map(twoDigits).join(":") + fraction;
}

const formats: Record<Unit, (value: number) => string> = {
  percent,
  bytes,
  bytes_per_second: (value) => `${bytes(value)}/s`,
  celsius: (value) => `${whole(value)}°C`,
  watts: (value) => `${whole(value)} W`,
  joules: energy,
  megahertz: (value) => `${whole(value)} MHz`,
  seconds: duration,
  count: (value) => Number(value.toFixed(1)).toString(),
  clock_reasons: (value) => `0x${Math.round(value).toString(16)}`,
};

export function reading(value: Reading, unit: Unit): string {
  return value == null ? unknown : formats[unit](value);
}

export const capitalised = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);
export const counted = (count: number, noun: string, plural = `${noun}s`) => `${count} ${count === 1 ? noun : plural}`;
/** "0", or "node2:0" where there are several hosts. */
export const gpuLabel = (gpu: { index: number; label?: string }) => tidy(gpu.label ?? String(gpu.index), 60);
export const shortName = (gpuName: string | null) => gpuName?.replace(/^NVIDIA /, "") ?? "Unknown GPU";

/** Joins the parts that are there. */
export const joined = (...parts: (string | false | null | undefined)[]) => parts.filter(Boolean).join(" · ");

/** A name that someone else chose: on one line, of a sane length, and unable to turn the text around it. */
export function tidy(text: string, longest = 200): string {
  const cut = text.length > longest ? `${text.slice(0, longest)}…` : text;
  return cut.replace(/[\n\t]/g, " ").replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");
}

/** "…/python train.py". The long folder of a conda environment would push the script's name out of sight. */
export const withoutFolders = (command: string) => command.replace(/(?<=^| )\/\S{20,}\/(?=[^\s/]+(?: |$))/g, "…/");
