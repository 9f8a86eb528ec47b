// Measures the page against its targets. docs/reference/cost.md has the results.

import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import type { Page } from "playwright-core";
import { launch } from "../tests/support/browser.ts";
import { busy, Machine, unusedPid } from "../tests/support/gpuscope.ts";

const { values: options } = parseArgs({
  options: { seconds: { type: "string", default: "180" }, help: { type: "boolean" } },
});
if (options.help) {
  console.log("usage: ./dev bench page [--seconds N]\n\n  --seconds N  the length of the sped-up live run (180)");
  process.exit(0);
}

const gpus = 8;
const day = 86_400;
const rounds = 5;
const viewport = { width: 1440, height: 900 };

type Result = [target: string, measured: number, most: number];

const median = (values: number[]) => values.toSorted((a, b) => a - b)[values.length >> 1] ?? NaN;

/** As nvidia-smi writes it. Every reading differs from the last, which is the worst case. */
function writeDay(path: string): void {
  let state = 1;
  const below = (limit: number) => (state = (state * 48_271) % 2_147_483_647) % limit;
  const lines = [
    "timestamp, index, name, utilization.gpu [%], memory.total [MiB], memory.used [MiB], temperature.gpu, power.draw [W]",
  ];
  for (let second = 0; second < day; second++) {
    const stamp = `2026/01/10 ${new Date(second * 1000).toISOString().slice(11, 19)}`;
    for (let gpu = 0; gpu < gpus; gpu++) {
      lines.push(
        `${stamp}.00${gpu}, ${gpu}, NVIDIA H200, ${below(101)} %, 143771 MiB, ${below(143_000)} MiB, ${30 + below(55)}, ${70 + below(630)} W`,
      );
    }
  }
  writeFileSync(path, `${lines.join("\n")}\n`);
}

/** The page's clock once what it has drawn is on the screen. */
const afterPaint = (page: Page) =>
  page.evaluate(
    () => new Promise<number>((resolve) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now())))),
  );

async function firstDrawMs(page: Page, url: string): Promise<number> {
  await page.goto("about:blank");
  await page.goto(url, { waitUntil: "commit" });
  await page.waitForFunction((count) => document.querySelectorAll("canvas").length >= count, gpus);
  return afterPaint(page);
}

/** Until the plots show the new range, and until they show it with the server's finer readings. */
async function zoomMs(page: Page, served: boolean): Promise<[coarse: number, fine: number]> {
  await sleep(1000);
  const answer = served && page.waitForResponse(/api\/series/);
  const start = await page.evaluate(() => {
    const now = performance.now();
    document.querySelector<HTMLElement>('[aria-label="Zoom in"]')?.click();
    return now;
  });
  const coarse = await afterPaint(page);
  if (answer) await (await answer).finished();
  return [coarse - start, (await afterPaint(page)) - start];
}

async function dayCosts(page: Page, name: string, url: string): Promise<Result[]> {
  const served = url.startsWith("http");
  const draws = [];
  for (let round = 0; round < rounds; round++) draws.push(await firstDrawMs(page, url));
  const zooms = [];
  for (let round = 0; round < rounds; round++) zooms.push(await zoomMs(page, served));
  const results: Result[] = [
    [`${name}: first draw, ms`, median(draws), 1000],
    [`${name}: zoom, ms`, median(zooms.map(([coarse]) => coarse)), 100],
  ];
  if (!served) return results;
  return [
    [`${name}: draw on a new server, ms`, draws[0] ?? NaN, 1000],
    ...results,
    [`${name}: zoom with finer readings, ms`, median(zooms.map(([, fine]) => fine)), 500],
  ];
}

/** Twenty readings a second, and new processes every second. The plots' window is full after the first minute. */
async function growth(page: Page, machine: Machine, seconds: number): Promise<Result[]> {
  let pids = 0;
  const churn = () =>
    machine.become({
      gpus: Array.from({ length: gpus }, () =>
        busy(unusedPid - pids++, { utilization: { low: 5, high: 95, period: 7 } }),
      ),
    });
  churn();
  const timer = setInterval(churn, 1000);
  await page.goto((await machine.serve(["--interval", "50ms"])).url);
  const session = await page.context().newCDPSession(page);
  // The series doubles and is then fetched anew, here every 30 s. So a size is the greatest of such a cycle.
  const sizeAfter = async (wait: number) => {
    await sleep(1000 * wait);
    const size = { mib: 0, nodes: 0 };
    for (const end = Date.now() + 32_000; Date.now() < end; await sleep(1000)) {
      await session.send("HeapProfiler.collectGarbage");
      size.mib = Math.max(size.mib, (await session.send("Runtime.getHeapUsage")).usedSize / 2 ** 20);
      size.nodes = Math.max(size.nodes, (await session.send("Memory.getDOMCounters")).nodes);
    }
    return size;
  };
  const before = await sizeAfter(65);
  const after = await sizeAfter(seconds);
  clearInterval(timer);
  console.log(
    `Live: a heap of ${before.mib.toFixed(1)} MiB and ${before.nodes} nodes, then ${after.mib.toFixed(1)} MiB and ${after.nodes}`,
  );
  return [
    ["Live: growth of the heap, MiB", after.mib - before.mib, 2],
    ["Live: growth of the DOM, %", 100 * (after.nodes / before.nodes - 1), 5],
  ];
}

const cleanup = new AsyncDisposableStack();
try {
  const machine = new Machine({ after: (action) => cleanup.defer(action) });
  const browser = cleanup.adopt(await launch(), (each) => each.close());
  const page = await browser.newPage({ viewport });
  writeDay(machine.path("day.csv"));
  machine.run("import", "day.csv", "-o", "day.gpuscope");
  const results = [
    ...(await dayCosts(page, "A day as a file", machine.html("report", "day.gpuscope"))),
    ...(await dayCosts(page, "A day served", (await machine.serve(["day.gpuscope"])).url)),
    ...(await growth(await browser.newPage({ viewport }), machine, Number(options.seconds))),
  ];
  console.log(`${"TARGET".padEnd(46)}${"MEASURED".padStart(9)}${"AT MOST".padStart(9)}  RESULT`);
  for (const [target, value, most] of results) {
    console.log(
      `${target.padEnd(46)}${value.toFixed(1).padStart(9)}${most.toFixed(1).padStart(9)}  ${value <= most ? "met" : "MISSED"}`,
    );
  }
} finally {
  await cleanup.disposeAsync();
}
