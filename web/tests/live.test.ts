import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { test, type TestContext } from "node:test";
import { busy, Machine, type Scenario, unusedPid } from "./support/gpuscope.ts";
import { button, card, counts, drag, eventually, open, paints, plot, rows, shows, textOf } from "./support/page.ts";

async function live(t: TestContext, scenario: Scenario) {
  const machine = new Machine(t, scenario);
  const server = await machine.serve(["--interval", "200ms"]);
  return { machine, ...(await open(t, server.url)) };
}

const two = { gpus: [busy(unusedPid), { unattributed_mib: 4096, temperature: 33 }] };

test("shows devices, plots, processes and properties, and follows the readings", async (t) => {
  const { machine, page } = await live(t, two);
  await shows(rows(page, "Devices").first(), /0 H200 97% 88% 20\.0 GiB of 140\.4 GiB 71°C 600 W/);
  await shows(card(page, "Activity"), /last 60 s/);
  await paints(plot(page, "GPU 0: Load"), /#\.?$/);
  await shows(rows(page, "Processes").first(), new RegExp(`0 ${unusedPid} not visible C 20.0 GiB 97%`));
  await shows(rows(page, "Processes").last(), /1 unattributed memory 4\.0 GiB/);

  await shows(card(page, "Properties"), /Compute capability 9\.0/);
  assert.doesNotMatch(await textOf(card(page, "Properties")), /Warp size|Driver model/);
  await button(page, "Show all").click();
  await shows(card(page, "Properties"), /Driver model N\/A .* Warp size 32/);

  machine.become({ gpus: [busy(unusedPid, { utilization: 42 }), {}] });
  await shows(plot(page, "GPU 0: Load"), /Utilisation 42%/);
});

test("check boxes choose the plots and the processes", async (t) => {
  const { page } = await live(t, two);
  await counts(rows(page, "Processes"), 2);
  await page.getByLabel("Watch GPU 0").uncheck();
  await counts(plot(page, "GPU 0: Load"), 0);
  await shows(rows(page, "Processes"), /unattributed/);
  await shows(card(page, "Diagnosis"), /GPU 1/);
  await button(page, "Watch all").click();
  await counts(plot(page, "GPU 0: Load"), 1);
});

test("processes can be sorted and filtered", async (t) => {
  const processes = [300, 100, 200].map((memory_mib, index) => ({ pid: unusedPid + index, memory_mib }));
  const { page } = await live(t, { gpus: [{ processes }] });
  await shows(rows(page, "Processes").last(), /100 MiB/);
  await button(page, "PID").click();
  await shows(rows(page, "Processes").last(), /200 MiB/);
  await page.getByRole("searchbox").fill(`${unusedPid + 1}`);
  await shows(rows(page, "Processes"), /100 MiB/);
});

test("gives the selected GPU's verdict, and findings that lead to the plots", async (t) => {
  const { page } = await live(t, {
    gpus: [busy(unusedPid, { temperature: 90, sm_clock: 1110, clock_reasons: 32 }), {}],
  });
  await shows(rows(page, "Devices").first(), /^0 H200 heat /);
  const diagnosis = card(page, "Diagnosis");
  await shows(diagnosis, /GPU 0 · last 60 s gpu-compute/);
  await button(page, "Select GPU 1").click();
  await shows(diagnosis, /GPU 1 · last 60 s idle/);
  await diagnosis.getByText("slowed by heat").click();
  await button(diagnosis, /^Show \d/).click();
  await button(page, "Resume").waitFor();
  await shows(card(page, "Statistics"), /GPU 0 .* Utilisation 97% 97% 97%/);
});

test("plots any metric on demand, and says why one has no readings", async (t) => {
  const { page } = await live(t, { gpus: [busy(unusedPid)] });
  await button(page, "Metrics").click();
  for (const box of await page.getByRole("dialog").getByRole("checkbox").all()) await box.check();
  await page.keyboard.press("Escape");
  await shows(plot(page, "GPU 0: Units"), /Tensor cores 61%.*Memory bandwidth 38%/);
  await paints(plot(page, "GPU 0: SM clock"), /#/);
  await shows(plot(page, "GPU 0: Fan"), /No readings: .*support/);
  await shows(plot(page, "Host network"), /B\/s/);
});

test("a drag holds a range with its statistics, which downloads as CSV", async (t) => {
  const { page } = await live(t, { gpus: [busy(unusedPid)] });
  await shows(card(page, "Diagnosis"), /gpu-compute/);
  await drag(plot(page, "GPU 0: Load"), 0.5, 0.995);
  await shows(card(page, "Statistics"), /Power 600 W 600 W 600 W/);
  await shows(card(page, "Diagnosis"), /GPU 0 · \d\d:\d\d:\d\d/);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "CSV" }).click(),
  ]);
  assert.match(await readFile(await download.path(), "utf8"), /^time,seconds,.*utilization_percent.*\r?\n.*,97,/);
  await button(page, "Resume").click();
  await counts(card(page, "Statistics"), 0);
  await button(page, "5 min").click();
  await shows(card(page, "Diagnosis"), /last 5 min/);
});

test("a GPU that is lost for a while leaves a gap and an event", async (t) => {
  const { machine, page } = await live(t, { gpus: [busy(unusedPid), busy(unusedPid + 1)] });
  const load = plot(page, "GPU 1: Load");
  await paints(load, /#\.?$/);
  machine.become({ gpus: [busy(unusedPid), busy(unusedPid + 1, { faults: { readings: "gpu_is_lost" } })] });
  await shows(rows(page, "Devices").last(), /1 H200 lost – – – – –/);
  await load.getByRole("img", { name: /lost/i }).waitFor();
  await paints(load, /#\.$/);
  machine.become({ gpus: [busy(unusedPid), busy(unusedPid + 1)] });
  await paints(load, /#\.#\.?$/);
});

test("MIG shows its slices, and power in place of the load", async (t) => {
  const slices = [{ processes: [{ pid: unusedPid, memory_mib: 4096 }] }, {}];
  const { page } = await live(t, { gpus: [{ slices, utilization: null, power_w: 434 }] });
  await shows(rows(page, "Devices").first(), /n\/a \(MIG\)/);
  await shows(rows(page, "Devices").nth(1), /^0:0 .* 4\.0 GiB/);
  await shows(plot(page, "GPU 0: Power"), /434 W/);
  assert.equal(await plot(page, "GPU 0: Load").count(), 0);
});

test("the doctor answers 'Not seeing a GPU?'", async (t) => {
  const { page } = await live(t, two);
  await button(page, "Not seeing a GPU?").click();
  await shows(page.getByRole("dialog"), /NVML Driver 580/);
  await page.keyboard.press("Escape");
  await shows(page.locator(":focus"), /^Not seeing a GPU\?$/);
});

test("without a GPU it says why, and starts when one comes", async (t) => {
  const { machine, page } = await live(t, { gpus: [], faults: { nvmlInit: "driver_not_loaded" } });
  await shows(page.getByRole("main"), /No GPU was found The NVIDIA driver is not loaded.*Kernel driver/);
  machine.become(two);
  await counts(rows(page, "Devices"), 2);
});

test("a hidden tab takes no events, and catches up when it is shown", async (t) => {
  const { machine, page, requests } = await live(t, two);
  await shows(plot(page, "GPU 0: Load"), /97%/);
  const setHidden = (value: boolean) =>
    page.evaluate((hidden) => {
      Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  await Promise.all([
    page.waitForEvent("requestfailed", (request) => request.url().includes("api/events")),
    setHidden(true),
  ]);
  machine.become({ gpus: [busy(unusedPid, { utilization: 42 }), {}] });
  requests.length = 0;
  await setHidden(false);
  await shows(plot(page, "GPU 0: Load"), /42%/);
  await eventually(() => assert.ok(requests.some((url) => url.includes("api/series"))));
});

test("a lost GPU has no verdict, and its processes are unknown", async (t) => {
  const { machine, page } = await live(t, { gpus: [busy(unusedPid)] });
  await shows(card(page, "Diagnosis"), /gpu-/);
  machine.become({ gpus: [busy(unusedPid, { faults: { readings: "gpu_is_lost" } })] });
  await shows(card(page, "Devices"), /lost/);
  assert.match(await textOf(card(page, "Diagnosis")), /GPU 0 cannot be read now \(lost\)/);
  assert.equal(await card(page, "Diagnosis").locator(".verdict").count(), 0);
  assert.match(await textOf(card(page, "Processes")), /The processes of GPU 0 \(lost\) cannot be read/);
});

test("a range before the server's start has no readings, statistics or download", async (t) => {
  const { page } = await live(t, { gpus: [busy(unusedPid)] });
  await button(page, "1 h").click();
  const link = page.getByRole("link", { name: "CSV" });
  assert.equal(await link.getAttribute("download"), "");
  await drag(plot(page, "GPU 0: Load"), 0.1, 0.3);
  await shows(card(page, "Diagnosis"), /There are no readings in this range/);
  await counts(card(page, "Statistics"), 0);
  assert.equal(await link.getAttribute("href"), null);
});

const eight = (fifth: Scenario = {}) => ({
  gpus: Array.from({ length: 8 }, (_, index) => busy(unusedPid + index, index === 5 ? fifth : {})),
});

test("Show on a finding and a drag on a plot each lead to that GPU", async (t) => {
  const { page } = await live(t, eight({ temperature: 90, sm_clock: 1110, clock_reasons: 32 }));
  const diagnosis = card(page, "Diagnosis");
  const finding = diagnosis.locator("details", { hasText: "throttled" });
  await finding.locator("summary").click();
  await button(finding, /^Show \d/).click();
  await shows(diagnosis.locator("header"), /GPU 5/);
  await shows(page.locator("figure:has(:focus)"), /^GPU 5/);
  // To the plot's right edge: the server has only just started, so the rest may have no readings.
  await drag(plot(page, "GPU 3: Load"), 0.3, 0.995);
  await shows(diagnosis.locator("header"), /GPU 3/);
  await shows(card(page, "Statistics"), /GPU 3/);
});

test("the ticked GPUs are the ones that download, and stay ticked after a reload", async (t) => {
  const { page } = await live(t, eight());
  await button(page, "Watch only GPU 0").click();
  await page.getByLabel("Watch GPU 6").check();
  await page.reload();
  await counts(page.getByRole("checkbox", { checked: true }), 2);
  await paints(plot(page, "GPU 6: Load"), /#/);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "CSV" }).click(),
  ]);
  const [, ...lines] = (await readFile(await download.path(), "utf8")).trim().split("\n");
  assert.deepEqual(new Set(lines.map((line) => line.split(",")[3])), new Set(["0", "6"]));
});
