import assert from "node:assert/strict";
import { test } from "node:test";
import { filterOf } from "../src/model/fleet.ts";
import { bytes, duration, elapsed, percent, withoutFolders } from "../src/model/format.ts";
import type { Snapshot } from "../src/model/machine.ts";
import { fitted } from "../src/model/range.ts";
import { appended, extremeGpus, noSeries } from "../src/model/series.ts";
import { scaleText, timeTicks, topFor } from "../src/plots/ticks.ts";

function sample(seconds: number, load: number | null, pid = 1): Snapshot {
  const gpu = { index: 0, name: "H200", metrics: { load }, processes: [{ pid, name: "python", memory_bytes: pid }] };
  return { seconds, gpus: [gpu], host: null } as unknown as Snapshot;
}

const grow = (samples: Snapshot[]) =>
  samples.reduce(
    (series, next) => appended(series, next, { metrics: ["load"], from: next.seconds - 60, silence: 4 }),
    noSeries,
  );

test("a live series stays within its window, however many samples and processes come", () => {
  const series = grow(Array.from({ length: 2000 }, (_, second) => sample(second, 50, second + 1)));
  assert.equal(series.seconds.length, 62);
  assert.equal(series.gpus[0]?.metrics.load?.mean.length, 62);
  assert.deepEqual(
    series.gpus[0].processes.map(({ memory_bytes }) => memory_bytes.length),
    Array<number>(12).fill(62),
  );
});

test("an unknown reading and a silence are gaps, and a repeated sample is nothing", () => {
  const series = grow([sample(1, 10), sample(2, null), sample(3, 30), sample(3, 99), sample(13, 40)]);
  assert.deepEqual(series.seconds, [1, 2, 3, 8, 13]);
  assert.deepEqual(series.gpus[0]?.metrics.load?.mean, [10, null, 30, null, 40]);
});

test("figures round into the next unit, and unknown is not zero", () => {
  assert.deepEqual([999, 1000, 2 ** 30 - 1, null].map(bytes), ["999 B", "1 KiB", "1.0 GiB", "–"]);
  assert.deepEqual([0, 0.9996, 125, 3599.9, 86_399].map(duration), ["0 s", "1.0 s", "2 min 5 s", "1 h", "23 h 59 min"]);
  assert.deepEqual([elapsed(59.96, 0.1), elapsed(3661), elapsed(-5)], ["1:00.0", "1:01:01", "−0:05"]);
  assert.equal(percent(null), "–");
});

test("scales and ticks are round", () => {
  assert.equal(scaleText(topFor(24.5 * 2 ** 30, "bytes"), "bytes"), "30 GiB");
  assert.equal(scaleText(topFor(900 * 2 ** 20, "bytes"), "bytes"), "1 GiB");
  assert.deepEqual([topFor(3, "percent"), topFor(867, "percent"), topFor(0, "count")], [100, 1000, 2]);
  assert.deepEqual(timeTicks({ from: 3, to: 63 }, 4, 5).ticks, [10, 25, 40, 55]);
});

test("a range keeps its length at the edge of the data", () => {
  assert.deepEqual(fitted({ from: 95, to: 105 }, { from: 0, to: 100 }, 1), { from: 90, to: 100 });
  assert.deepEqual(fitted({ from: 50, to: 50 }, { from: 0, to: 100 }, 2), { from: 49, to: 51 });
});

test("a picked user matches only that user, and typed text matches any part of a name", () => {
  const matching = (text: string) => ["ann", "anna", null].filter((user) => filterOf(text).holds({ user, job: "7" }));
  assert.deepEqual(matching("user:ann"), ["ann"]);
  assert.deepEqual(matching("ANN"), ["ann", "anna"]);
  assert.equal(filterOf("user:ann").has("ann-node"), false);
});

test("a command loses its long folders, and keeps its program and script", () => {
  assert.equal(withoutFolders("/home/ada/miniconda3/envs/llm/bin/python /tmp/a.py"), "…/python /tmp/a.py");
});

test("of many GPUs, the busiest and the least busy are plotted", () => {
  const gpus = Array.from({ length: 100 }, (_, index) => ({
    index,
    name: null,
    in_job: true,
    processes: [],
    metrics: { utilization_percent: { mean: [index === 43 ? 10 : index === 50 ? 100 : 90, null] } },
  }));
  const shown = extremeGpus(gpus).map(({ index }) => index);
  assert.equal(shown.length, 16);
  assert.ok(shown.includes(43) && shown.includes(50));
  assert.equal(extremeGpus(gpus.slice(0, 32)).length, 32);
});
