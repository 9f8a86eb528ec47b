// The page of several hosts. tests/cluster/test_hosts.py runs this, with a server that reads three over SSH.

import assert from "node:assert/strict";
import { test } from "node:test";
import { button, card, counts, fitsWidth, open, rows, shows } from "./support/page.ts";

const url = process.env.HOSTS_URL ?? "";

test("each host has its rows, and a user or a word filters them", async (t) => {
  const { page } = await open(t, url);
  await shows(page.getByRole("heading", { level: 1 }), /3 hosts \(1 down\) · 2 of 3 GPUs free/);
  await counts(rows(page, "Hosts"), 5);
  await shows(rows(page, "Hosts").nth(1), /^0 H200 97%.* gpu-\w+\?? daemon/);
  await shows(rows(page, "Hosts").nth(3), /^b <img src=x>/);
  await shows(rows(page, "Hosts").last(), /^c down: It refused the connection/);
  await shows(page.getByRole("main"), /b: It has no gpuscope/);
  assert.equal(await page.locator("img").count(), 0);

  await button(page, "Hosts").click();
  await counts(rows(page, "Hosts"), 3);
  await button(card(page, "Users"), "daemon").click();
  await counts(rows(page, "Hosts"), 1);
  await page.getByRole("searchbox").fill("nobody at all");
  await shows(page.getByRole("main"), /Nothing matches/);
  await page.getByRole("searchbox").fill("");
  await counts(rows(page, "Hosts"), 3);
  await page.setViewportSize({ width: 360, height: 740 });
  await fitsWidth(page);
});

test("a host opens as its own live page, and one that is down says why", async (t) => {
  const { page } = await open(t, url);
  await card(page, "Hosts").getByRole("link", { name: "a", exact: true }).click();
  await shows(card(page, "Processes"), /101 python train\.py daemon/);
  await page.getByRole("link", { name: "All hosts" }).click();
  await card(page, "Hosts").getByRole("link", { name: "c", exact: true }).click();
  await shows(page.getByRole("main"), /It refused the connection/);
});
