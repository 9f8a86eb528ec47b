// Process, step and device names come from strangers, and must stay text.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { binary, busy, Machine } from "./support/gpuscope.ts";
import { button, card, eventually, fitsWidth, open, rows, shows } from "./support/page.ts";

const markup = "</script><img src=x onerror=alert(1)>";
const hostile = `${markup}<!--@DATA@ \x1b[31m\n漢字 =1+1 a) b \u202e\`x\``;

/** Its name holds markup and a byte that is no UTF-8, and its command line has 640 kB. */
async function startStranger(machine: Machine): Promise<number> {
  const script = String.raw`printf '<img src=x>\377' >/proc/self/comm; echo; read -r _`;
  const { child } = machine.start("sh", ["-c", script, hostile, ...Array<string>(8).fill("W".repeat(80_000))]);
  await once(child.stdout, "data"); // It has its name now.
  assert.ok(child.pid);
  return child.pid;
}

/** A report wraps long names, and the monitor keeps them on one line. */
async function assertInert(page: Page, table: string, tallestRow = 160): Promise<void> {
  await shows(rows(page, table).filter({ hasText: markup }).first(), /漢字 =1\+1 a\) b/);
  assert.equal(await page.locator("img").count(), 0);
  assert.equal(await page.locator("script").count(), 2);
  for (const unsafe of ["\x1b", "\u202e"]) assert.ok(!(await page.getByRole("main").innerText()).includes(unsafe));
  const heights = await rows(page, table).evaluateAll((all) => all.map((row) => row.clientHeight));
  assert.ok(Math.max(...heights) < tallestRow, `rows of ${heights.join()} pixels`);
  await fitsWidth(page);
  await page.setViewportSize({ width: 360, height: 740 });
  await fitsWidth(page);
}

test("in the live monitor", async (t) => {
  const machine = new Machine(t);
  machine.become({ gpus: [busy(await startStranger(machine), { name: hostile })] });
  const { page } = await open(t, (await machine.serve([])).url);
  await shows(rows(page, "Devices"), /<\/script><img/);
  await shows(card(page, "Activity"), /<img src=x>\ufffd \d+/);
  await button(page, "Show all").click();
  await shows(card(page, "Properties"), /Name <\/script>/);
  await assertInert(page, "Processes", 48);
});

test("in a recording, its report and a comparison", async (t) => {
  const machine = new Machine(t);
  machine.become({ gpus: [busy(await startStranger(machine), { name: hostile })] });
  const job = machine.start(binary, [
    "run",
    "-q",
    "-o",
    "job.gpuscope",
    "--",
    "sh",
    "-c",
    `"$0" mark "$1"; read -r _; exit 0`,
    binary,
    hostile,
  ]);
  await eventually(() => {
    const report = machine.run("report", "job.gpuscope", "--json");
    assert.ok(report.includes('"depth"') && report.includes('"stranger"'));
  });
  job.child.stdin.end();
  await job.exited;

  const served = await open(t, (await machine.serve(["job.gpuscope"])).url);
  await shows(served.page.getByRole("group", { name: "Steps in the plot" }), /<\/script><img/);
  await button(served.page, "Report").click();
  await assertInert(served.page, "Steps");
  await assertInert((await open(t, machine.html("report", "job.gpuscope"))).page, "Steps");
  await assertInert((await open(t, machine.html("compare", "job.gpuscope", "job.gpuscope"))).page, "Steps");
});
