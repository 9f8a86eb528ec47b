// The fleet's page. tests/cluster/test_fleet.py runs this, with a Prometheus that holds its fleet.

import assert from "node:assert/strict";
import { test } from "node:test";
import { Machine } from "./support/gpuscope.ts";
import { button, card, counts, fitsWidth, open, rows, shows } from "./support/page.ts";

const prometheus = ["--prometheus", process.env.PROMETHEUS_URL ?? ""];
const costs = "What costs most now";

test("what costs most is first, and a job and a host open from it", async (t) => {
  const server = await new Machine(t).serve(prometheus);
  const { page } = await open(t, server.url);
  await shows(page.getByRole("heading", { level: 1 }), /12 GPUs on 5 hosts/);
  await shows(page.getByRole("region").first(), /^What costs most now/);
  await shows(rows(page, costs).first(), /Held but idle 2 4 h.* bob 102 a1:2-3/);
  await counts(card(page, "Hosts").getByRole("img", { name: /Stalled/ }), 2);

  await card(page, costs).getByRole("link", { name: "103" }).click();
  await shows(page.getByRole("banner"), /job 103/);
  await shows(page.getByRole("main"), /The job (has |seems to have )?stalled/);
  await shows(rows(page, "GPU-hours by job").first(), /^103 carol/);

  await page.getByRole("link", { name: "Fleet" }).click();
  await button(page, "1 h").click();
  await shows(rows(page, costs).first(), /^2\.0 .*≥ 60 min/);
  await card(page, "Hosts").getByRole("link", { name: /^a2/ }).click();
  await counts(rows(page, "GPU-hours by job"), 2);
  await shows(card(page, "Devices"), /lost/i);
});

test("a job's GPUs keep their own verdicts and properties, whatever their indices", async (t) => {
  const server = await new Machine(t).serve(prometheus);
  const { page } = await open(t, `${server.url}&job=301`);
  const heading = (label: string) => button(card(page, "Activity"), `GPU ${label}`).locator("..");
  await shows(heading("h1:1"), /gpu-/);
  await shows(heading("h2:0"), /idle|host-wait/);
  await shows(card(page, "Statistics"), /GPU h1:1 .* Utilisation 92%/);
  await button(card(page, "Properties"), "Show all").click();
  await shows(card(page, "Properties"), /GPU h1:1 .* Index \(NVML\) 1 /);
  await button(page, "Select GPU h2:0").click();
  await shows(card(page, "Statistics"), /GPU h2:0 .* Utilisation 0%/);
  await shows(card(page, "Properties"), /GPU h2:0 .* Index \(NVML\) 0 /);
  await counts(button(page, "Watch only GPU h2:0"), 1);
});

test("a file has the same, filters by user, and keeps names inert", async (t) => {
  const { page, requests } = await open(t, new Machine(t).html("report", ...prometheus));
  await shows(card(page, "GPU-hours by user"), /<\/script><img src=x/);
  assert.equal(await page.locator("img, a").count(), 0);
  await button(card(page, "GPU-hours by user"), "carol").click();
  await counts(rows(page, costs), 1);
  await counts(card(page, "Hosts").locator(".host"), 2);
  await page.getByRole("searchbox").fill("");
  await page.setViewportSize({ width: 360, height: 740 });
  await fitsWidth(page);
  assert.equal(requests.length, 1);
});

test("a job that Prometheus does not know is said to be so", async (t) => {
  const server = await new Machine(t).serve(prometheus);
  const { page } = await open(t, `${server.url}&job=999`, { outages: true });
  await shows(page.getByRole("alert"), /has no data on GPUs of job 999/);
});

test("a job's file has the tables of waste", async (t) => {
  const { page } = await open(t, new Machine(t).html("report", ...prometheus, "--job", "103"));
  await shows(rows(page, "GPU-hours by job").first(), /^103 carol/);
  await shows(rows(page, costs).first(), /Stalled/);
});
