import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import type { Comparison, Report } from "../src/model/report.ts";
import { binary, busy, Machine, unusedPid } from "./support/gpuscope.ts";
import { button, card, counts, drag, open, paints, plot, rows, shows, textOf } from "./support/page.ts";

const sectionsOf = (main: Element) => [...main.querySelectorAll("section")].map((section) => section.ariaLabel);

test("the report opens offline, and gives the answer first", async (t) => {
  const machine = new Machine(t);
  const report = JSON.parse(machine.run("report", "demo:analysis", "--json")) as Report;
  const url = machine.html("report", "demo:analysis");
  const { page, requests } = await open(t, url, { offline: true });

  assert.deepEqual(await page.getByRole("main").evaluate(sectionsOf), [
    "Verdict",
    "Findings",
    "Steps",
    "Timeline",
    "Memory at its fullest",
    "GPUs",
    "Processes",
    "Where it ran",
  ]);
  const verdict = await textOf(card(page, "Verdict"));
  assert.ok(verdict.includes(report.evidence) && verdict.includes(report.advice.replaceAll("`", "")), verdict);
  assert.match(verdict, /GPU worked [\d.]+ s .*Start-up [\d.]+ s/);
  assert.deepEqual(await card(page, "Verdict").locator("code").allInnerTexts(), [
    "py-spy top",
    "DataLoader(num_workers=8, pin_memory=True)",
  ]);
  await counts(rows(page, "Steps"), report.steps.length);
  await shows(rows(page, "Steps").nth(3), /^neighbours .* 9\d% \d+% [\d.]+ GiB/);
  assert.match(verdict, /Mean utilisation \d+% .*Peak GPU memory 24\.5 GiB/i);
  for (const name of ["Load", "Memory", "Temperature", "Power", "Job CPU", "Host CPU"])
    await paints(plot(page, name), /#/);
  await shows(card(page, "Memory at its fullest"), /python 1127 24\.5 GiB.*Free 54\.7 GiB/);
  await shows(card(page, "Where it ran"), /H100.*driver 580\.178\.04.*python analysis\.py/);
  assert.deepEqual(requests, [url]);
});

test("a finding and a step lead to their moments in the plots", async (t) => {
  const { page } = await open(t, new Machine(t).html("report", "demo:analysis"));
  await button(card(page, "Findings"), /^Show/).click();
  await shows(card(page, "Timeline").locator("header"), /0:03\.4 – 0:27\.3/);
  await shows(page.locator("figure:has(:focus)"), /^Load/);
  await button(page, "Whole run").click();

  await button(card(page, "Steps"), "load").click();
  await shows(card(page, "Steps"), /The GPU was busy 1% of the time/);
  await button(card(page, "Steps"), /^Show/).click();
  await shows(card(page, "Timeline").locator("header"), /0:04\.0 – 0:12\.0/);
});

test("that the job died comes before the verdict", async (t) => {
  const machine = new Machine(t, { gpus: [busy(unusedPid)] });
  await machine.start(binary, ["run", "-q", "-o", "dead.gpuscope", "--", "sh", "-c", "sleep 1; kill -KILL $$"]).exited;
  const { page } = await open(t, machine.html("report", "dead.gpuscope"));
  await shows(page.getByRole("region").first(), /job-died/);
  await shows(page.locator(".byline"), /killed by signal 9/);
});

test("a log of several GPUs has phases, a strip for each GPU, and its gap", async (t) => {
  const machine = new Machine(t);
  const lines = ["timestamp, index, name, utilization.gpu [%], memory.used [MiB], power.draw [W]"];
  for (let second = 0; second < 900; second++) {
    const stamp = new Date(Date.UTC(2026, 0, 10, 0, 0, second))
      .toISOString()
      .slice(0, 19)
      .replaceAll("-", "/")
      .replace("T", " ");
    const load = second < 300 ? 20 : 99;
    if (second < 500 || second > 600)
      lines.push(...[0, 1].map((gpu) => `${stamp}.000, ${gpu}, NVIDIA H100, ${load} %, 900 MiB, ${6 * load} W`));
  }
  writeFileSync(machine.path("log.csv"), `${lines.join("\n")}\n`);
  const { page } = await open(t, machine.html("report", "log.csv"));
  await shows(card(page, "Phases"), /20%.*99%/);
  await paints(plot(page, "GPU 1 load"), /^\.?#\.#\.?$/);
  await shows(plot(page, "Power"), /GPU 0 GPU 1/);
  await page.getByLabel("GPUs to plot").selectOption("1");
  await paints(plot(page, "Load"), /^\.?#\.#\.?$/);
});

test("the comparison opens offline, with both runs on one time axis", async (t) => {
  const machine = new Machine(t);
  const runs = ["demo:starved", "demo:starved-fixed"];
  const comparison = JSON.parse(machine.run("compare", ...runs, "--json")) as Comparison;
  const url = machine.html("compare", ...runs);
  const { page, requests } = await open(t, url, { offline: true });

  await shows(page.getByRole("heading", { level: 1 }), /^After is faster, by a factor of 3\.1$/);
  const text = await textOf(page.getByRole("main"));
  assert.deepEqual(
    comparison.warnings.map((warning) => text.includes(warning.text)),
    [true],
  );
  await shows(card(page, "After"), /--workers 12.*gpu-busy/);
  await shows(rows(page, "Whole run").first(), /Time 69\.5 s 22\.4 s −68%/);
  await shows(rows(page, "Steps").last(), /epoch.*57\.6 s.*10\.3 s −82%/);
  await paints(plot(page, "After: Power"), /^\.?#\.$/);
  await drag(plot(page, "Before: Load"), 0.1, 0.3);
  await paints(plot(page, "After: Power"), /^#$/);
  assert.deepEqual(requests, [url]);
});

test("the comparison tells which findings came and went", async (t) => {
  const machine = new Machine(t);
  const gone = await open(t, machine.html("compare", "demo:spin", "demo:starved"));
  await shows(card(gone.page, "Findings"), /spin.* gone /);
  const come = await open(t, machine.html("compare", "demo:starved", "demo:spin"));
  await shows(card(come.page, "Findings"), /spin.* new /);
});
