import assert from "node:assert/strict";
import { appendFileSync, writeFileSync } from "node:fs";
import { DatabaseSync } from "node:sqlite";
import { test, type TestContext } from "node:test";
import type { Report } from "../src/model/report.ts";
import { binary, busy, Machine, unusedPid } from "./support/gpuscope.ts";
import { button, card, counts, drag, eventually, open, paints, plot, pointAt, rows, shows } from "./support/page.ts";

async function demo(t: TestContext) {
  const machine = new Machine(t);
  return { machine, ...(await open(t, (await machine.serve(["demo:analysis"])).url)) };
}

test("shows the whole run with its verdict, and the machine at a chosen moment", async (t) => {
  const { page } = await demo(t);
  await shows(card(page, "Diagnosis"), /The job · whole run gpu-busy/);
  await shows(rows(page, "Processes"), /python analysis\.py .* 24\.5 GiB/);
  await pointAt(plot(page, "GPU 0: Load"), 0.64);
  await page.mouse.down();
  await page.mouse.up();
  await shows(card(page, "Processes"), /at 0:14\.\d .* 16\.0 GiB/);
  await page.getByRole("slider").press("Home");
  await shows(card(page, "Processes"), /at 0:00\.0 No process/);
});

test("one cursor runs through all plots", async (t) => {
  const { page } = await demo(t);
  await paints(plot(page, "Job CPU"), /#/);
  await pointAt(plot(page, "GPU 0: Power"), 0.64);
  await shows(plot(page, "GPU 0: Memory"), /python 1471 16\.0 GiB/);
  await shows(plot(page, "GPU 0: Load"), /Utilisation 100%/);
  const places = await page
    .locator(".cursor")
    .evaluateAll((all) => all.map((each) => each.getBoundingClientRect().left));
  assert.equal(places.length, await page.getByRole("figure").count());
  assert.equal(new Set(places).size, 1);
});

test("a drag gives the verdict and the statistics that `report` gives for that range", async (t) => {
  const { machine, page } = await demo(t);
  await shows(card(page, "Diagnosis"), /gpu-busy/);
  const [request] = await Promise.all([
    page.waitForRequest(/api\/report.*from=/),
    drag(plot(page, "GPU 0: Load"), 0.11, 0.29),
  ]);
  const range = ["from", "to"].flatMap((end) => [`--${end}`, `${new URL(request.url()).searchParams.get(end) ?? ""}s`]);
  const report = JSON.parse(machine.run("report", "demo:analysis", "--json", ...range)) as Report & { verdict: string };
  assert.notEqual(report.verdict, "gpu-busy");
  await shows(card(page, "Diagnosis"), new RegExp(`0:02\\.\\d – 0:06\\.\\d ${report.verdict}`));
  await shows(
    card(page, "Statistics"),
    new RegExp(`Power ${Math.round(report.gpus[0]?.metrics.power_watts?.mean ?? -1)} W`),
  );
  await plot(page, "GPU 0: Load").getByRole("application").dblclick();
  await shows(card(page, "Diagnosis"), /whole run gpu-busy/);
});

test("steps are labelled bands, and a click zooms to one", async (t) => {
  const { page } = await demo(t);
  const lanes = page.getByRole("group", { name: "Steps in the plot" });
  await shows(lanes, /^load normalise pca neighbours clustering( restart){4}$/);
  await button(lanes, "load").click();
  await shows(card(page, "Activity"), /0:01\.6 – 0:07\.4/);
});

test("the keyboard moves the cursor, selects, zooms and pans", async (t) => {
  const { page } = await demo(t);
  await paints(plot(page, "GPU 0: Load"), /#/);
  await eventually(async () => {
    await page.keyboard.press("Tab");
    assert.equal(await page.evaluate(() => document.activeElement?.ariaLabel), "GPU 0: Load, a plot");
  });
  const period = card(page, "Activity").locator("header .note");
  const press = async (keys: string[], expected: RegExp) => {
    for (const key of keys) await page.keyboard.press(key);
    await shows(period, expected);
  };
  await press(["Home", "+"], /0:00\.0 – 0:11\.3/);
  await press(["."], /0:05\.7 – 0:17\.0/);
  await press(["-"], /whole run/);
  await press(["Home", ...Array<string>(10).fill("ArrowRight"), "Shift+End", "Enter"], /0:04\.5 – 0:22\.7/);
  await press(["Escape"], /whole run/);
});

test("the report is a click away", async (t) => {
  const { page } = await demo(t);
  await button(page, "Report").click();
  await shows(card(page, "Verdict"), /^gpu-busy/);
  await paints(plot(page, "Temperature"), /#/);
});

test("follows a recording that grows, to its end", async (t) => {
  const machine = new Machine(t, { gpus: [busy(unusedPid)] });
  const script = `"$0" mark first; read -r _; "$0" mark second; read -r _; exit 0`;
  const job = machine.start(binary, ["run", "-q", "-o", "job.gpuscope", "--", "sh", "-c", script, binary]);
  await eventually(() => assert.match(machine.run("report", "job.gpuscope", "--json"), /"first"/));
  const { page } = await open(t, (await machine.serve(["job.gpuscope"])).url);
  await shows(page.getByRole("status"), /Unfinished/);
  const lanes = page.getByRole("group", { name: "Steps in the plot" });
  await shows(lanes, /^first$/);

  job.child.stdin.write("\n");
  machine.become({ gpus: [busy(unusedPid, { power_w: 321 })] });
  await shows(lanes, /second$/);
  await shows(rows(page, "Devices"), /321 W/);
  job.child.stdin.end();
  await shows(page.getByRole("status"), /^Finished$/);
  await button(page, "Report").click();
  await counts(rows(page, "Steps"), 2);
  await shows(page.getByRole("main"), /exit status 0/);
});

test("a moment that the stopped server cannot give is not shown as empty", async (t) => {
  const server = await new Machine(t).serve(["demo:analysis"]);
  const { page } = await open(t, server.url, { outages: true });
  await shows(rows(page, "Processes"), /python/);
  await server.stop();
  await page.getByRole("slider").press("Home");
  await shows(card(page, "Processes"), /This moment cannot be read/);
  await shows(card(page, "Devices"), /gpuscope does not answer/);
});

test("a recording that is replaced gives way to the new one", async (t) => {
  const machine = new Machine(t, { gpus: [{ name: "NVIDIA First" }] });
  machine.run("run", "-o", "job.gpuscope", "--", "sleep", "1");
  const { page } = await open(t, (await machine.serve(["job.gpuscope"])).url, { outages: true });
  await shows(card(page, "Devices"), /First/);
  machine.become({ gpus: [{ name: "NVIDIA Second" }] });
  machine.run("run", "--force", "-o", "job.gpuscope", "--", "sleep", "1");
  await shows(card(page, "Devices"), /Second/);
  await shows(page.getByRole("alert"), /Another recording is served now/);
});

test("a log that grows is followed", async (t) => {
  const machine = new Machine(t);
  writeFileSync(machine.path("gpu.csv"), `index, utilization.gpu [%]\n${"0, 10 %\n".repeat(20)}`);
  const { page } = await open(t, (await machine.serve(["gpu.csv", "--interval", "1s"])).url);
  await shows(rows(page, "Statistics").first(), /10% 10% 10%/);
  appendFileSync(machine.path("gpu.csv"), "0, 90 %\n".repeat(20));
  await shows(rows(page, "Statistics").first(), /10% 90%$/);
  await counts(page.getByRole("alert"), 0);
});

test("the GPUs of a job on two hosts keep their own statistics and properties", async (t) => {
  const machine = new Machine(t);
  for (const rank of [0, 1]) {
    const uuid = `GPU-0000000${rank}-0000-4000-8000-000000000000`;
    machine.become({ gpus: [{ uuid, utilization: rank === 0 ? 97 : 12 }] });
    const env = { RANK: `${rank}`, WORLD_SIZE: "2", SLURM_JOB_ID: "7" };
    await machine.start(binary, ["run", "--gpu", "0", "-o", `${rank}.gpuscope`, "--", "sleep", "2"], env).exited;
    const database = new DatabaseSync(machine.path(`${rank}.gpuscope`));
    const setFact = database.prepare("INSERT OR REPLACE INTO facts VALUES (?, ?)");
    setFact.run("hostname", `node${rank}`);
    setFact.run("machine.boot_id", `boot${rank}`);
    database.close();
  }
  const { page } = await open(t, (await machine.serve([machine.folder])).url);
  await shows(card(page, "Statistics"), /GPU node0:0 .* Utilisation 97%/);
  await button(page, "Select GPU node1:0").click();
  await shows(card(page, "Statistics"), /GPU node1:0 .* Utilisation 12%/);
  await button(card(page, "Properties"), "Show all").click();
  await shows(card(page, "Properties"), /Index \(NVML\) 0 /);
  await page.getByLabel("Watch GPU node0:0").uncheck();
  await counts(plot(page, "GPU node0:0: Load"), 0);
  await counts(plot(page, "GPU node1:0: Load"), 1);
});
