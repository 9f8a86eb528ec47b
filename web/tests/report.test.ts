import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { binary, busy, Machine, unusedPid } from "./support/gpuscope.ts";
import { button, card, counts, drag, open, paints, plot, rows, shows, textOf } from "./support/page.ts";

const sectionsOf = (main: Element) => [...main.querySelectorAll("section")].map((section) => section.ariaLabel);

test("the report opens offline, and gives the answer first", async (t) => {
  const machine = new Machine(t);
  const report = JSON.parse(machine.run("report", "demo:analysis", "--json")) as {
    evidence: string;
    advice: string;
    steps: unknown[];
  };
  const url = machine.html("report", "demo:analysis");
  const { page, requests } = await open(t, url, { offline: true });

  assert.deepEqual(await page.getByRole("main").evaluate(sectionsOf), [
    "Verdict",
    "Other findings",
    "Iterations",
    "Steps",
    "More lines of code",
    "Start-up by import",
    "Flame graph",
    "Timeline",
    "GPU memory at its fullest",
    "GPUs",
    "Processes",
    "Statistics",
    "About this run",
  ]);
  const verdict = await textOf(card(page, "Verdict"));
  // The page sets the evidence's first sentence as a heading, without its full stop, and the causes before the rest.
  for (const text of [...report.evidence.split(/(?<!\. .*)\. /), report.advice])
    assert.ok(verdict.includes(text.replaceAll("`", "")), verdict);
  assert.match(verdict, /[\d.]+ s \d+% .*[\d.]+ s \d+%/, "the time budget");
  assert.deepEqual(await card(page, "Verdict").locator(".advice code").allInnerTexts(), [
    ...report.advice.split("`").filter((_, index) => index % 2 === 1),
    "gpuscope run --trace", // the next step
  ]);
  await counts(rows(page, "Steps"), report.steps.length);
  await shows(rows(page, "Figures by step").nth(3), /^neighbours .* 9\d% \d+% [\d.]+ GiB/);
  assert.match(verdict, /Mean utilisation \d+% .*Peak GPU memory 24\.5 GiB/i);
  for (const name of ["Load", "Memory", "Temperature", "Power", "Job CPU", "Host CPU"])
    await paints(plot(page, name), /#/);
  await shows(card(page, "GPU memory at its fullest"), /python \(PID 1471\) 24\.5 GiB.*Free 54\.7 GiB/);
  await shows(card(page, "About this run"), /python analysis\.py.*H100.*driver 580\.178\.04/);
  assert.deepEqual(requests, [url]);
});

test("the page shows all that the terminal says of a part of a run", async (t) => {
  const machine = new Machine(t);
  const command = ["report", "demo:analysis", "--from", "10s"];
  const { page } = await open(t, machine.html(...command));
  // In this locale the terminal writes ASCII.
  const shown = (await textOf(page.getByRole("main"))).replaceAll("×", "x").replaceAll("°", " ");
  const phrases = machine
    .run(...command)
    .replace(/^`gpuscope report --all` lists .*/gm, "") // The page has a button for that.
    .replaceAll("`", "")
    .split(/ {2,}|\n| \. |[()]|[,:.] |\.$/m)
    .map((phrase) => phrase.trim())
    .filter((phrase) => !["Why", "Totals", "Note"].includes(phrase));
  assert.ok(phrases.some((phrase) => phrase.includes("only the part from 10.0 s")));
  assert.deepEqual(
    phrases.filter((phrase) => !shown.includes(phrase)),
    [],
  );
});

test("a table sorts by its figures, and keeps the total last", async (t) => {
  const { page } = await open(t, new Machine(t).html("report", "demo:analysis"));
  await button(page.getByRole("table", { name: "Figures by step" }), "GPU peak").click();
  await shows(rows(page, "Figures by step").first(), /^normalise/);
  await shows(rows(page, "Figures by step").last(), /^all/);
});

test("Show on one GPU's finding plots that GPU, and a print names it", async (t) => {
  const hot = { temperature: 90, sm_clock: 1110, clock_reasons: 32 };
  const gpus = Array.from({ length: 8 }, (_, index) => busy(unusedPid + index, index === 5 ? hot : {}));
  const machine = new Machine(t, { gpus });
  machine.run("record", "-q", "-o", "hot.gpuscope", "--interval", "200ms", "--duration", "5s");
  const { page } = await open(t, machine.html("report", "hot.gpuscope"));
  await button(page.getByRole("article").filter({ hasText: "throttled" }), /^Show/).click();
  await shows(plot(page, "Memory"), new RegExp(`PID ${unusedPid + 5}`));
  await page.emulateMedia({ media: "print" });
  await shows(card(page, "Timeline").locator("header"), /^Timeline GPU 5 · H200/);
});

test("a finding and a step lead to their moments in the plots", async (t) => {
  const { page } = await open(t, new Machine(t).html("report", "demo:analysis"));
  await button(card(page, "Other findings").locator("article", { hasText: "cpu-spin" }), /^Show/).click();
  await shows(card(page, "Timeline").locator("header"), /0:05\.7 – 0:22\.7/);
  await shows(page.locator("figure:has(:focus)"), /^Load/);
  await button(page, "Whole run").click();

  await button(card(page, "Steps"), "load").click();
  await shows(card(page, "Steps").locator(".verdict"), /^host-cpu/);
  await button(card(page, "Steps"), /^Show/).click();
  await shows(card(page, "Timeline").locator("header"), /0:01\.2 – 0:07\.9/);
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
  const comparison = JSON.parse(machine.run("compare", ...runs, "--json")) as { warnings: { text: string }[] };
  const url = machine.html("compare", ...runs);
  const { page, requests } = await open(t, url, { offline: true });

  await shows(card(page, "Result").getByRole("heading"), /^AFTER is faster, by a factor of 3\.9$/);
  const text = await textOf(page.getByRole("main"));
  assert.deepEqual(
    comparison.warnings.map((warning) => text.includes(warning.text)),
    [true],
  );
  await shows(card(page, "AFTER"), /--workers 12.*gpu-busy/);
  await shows(rows(page, "Whole run").first(), /Time 48\.7 s 12\.4 s -75%/);
  await shows(rows(page, "Steps").last(), /epoch.*45\.0 s.*8\.6 s -81%/);
  await paints(plot(page, "AFTER: Power"), /^\.?#\.$/);
  await drag(plot(page, "BEFORE: Load"), 0.05, 0.2);
  await paints(plot(page, "AFTER: Power"), /^#$/);
  assert.deepEqual(requests, [url]);
});

test("the comparison tells which findings came and went", async (t) => {
  const machine = new Machine(t);
  const gone = await open(t, machine.html("compare", "demo:spin", "demo:starved"));
  await shows(card(gone.page, "Findings"), /Only in BEFORE .*cpu-spin/);
  const come = await open(t, machine.html("compare", "demo:starved", "demo:spin"));
  await shows(card(come.page, "Findings"), /Only in AFTER .*cpu-spin/);
});

test("two runs that died differently each have their own ending and finding", async (t) => {
  const machine = new Machine(t, { gpus: [busy(unusedPid)] });
  for (const [file, script] of Object.entries({ "a.gpuscope": "kill -SEGV $$", "b.gpuscope": "exit 7" }))
    await machine.start(binary, ["run", "-q", "-o", file, "--", "sh", "-c", script]).exited;
  const { page } = await open(t, machine.html("compare", "a.gpuscope", "b.gpuscope"));
  await shows(card(page, "BEFORE"), /killed by signal 11/);
  await shows(card(page, "AFTER"), /exit status 7/);
  const deaths = page.getByRole("article").filter({ hasText: "job-died" });
  await shows(deaths.first(), /In BEFORE .*signal 11/);
  await shows(deaths.last(), /In AFTER .*status 7/);
});
