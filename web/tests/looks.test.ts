import assert from "node:assert/strict";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { busy, Machine, unusedPid } from "./support/gpuscope.ts";
import { button, counts, eventually, fitsWidth, open, paints, plot, rows } from "./support/page.ts";

const narrow = { viewport: { width: 360, height: 740 } };

async function isDark(page: Page): Promise<boolean> {
  const colour = await page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  return Number(/\d+/.exec(colour)?.[0]) < 128;
}

const picture = (page: Page) =>
  plot(page, "Load")
    .locator("canvas")
    .evaluate((canvas: HTMLCanvasElement) => canvas.toDataURL());

test("the theme follows the system until the switch overrules it, plots included", async (t) => {
  const { page } = await open(t, new Machine(t).html("report", "demo:analysis"), { colorScheme: "dark" });
  await paints(plot(page, "Load"), /#/);
  assert.equal(await isDark(page), true);
  const dark = await picture(page);
  await page.emulateMedia({ colorScheme: "light" });
  await eventually(async () => assert.notEqual(await picture(page), dark));
  assert.equal(await isDark(page), false);
  await button(page, "Switch to the dark theme").click();
  await eventually(async () => assert.equal(await picture(page), dark));
});

// On a served page, because Chromium now and then gives a page that is a file empty storage when it reloads.
test("the chosen theme stays after a reload", async (t) => {
  const { page } = await open(t, (await new Machine(t).serve(["demo:analysis"])).url, { colorScheme: "light" });
  await button(page, "Switch to the dark theme").click();
  await page.reload();
  await counts(button(page, "Switch to the light theme"), 1);
  assert.equal(await isDark(page), true);
});

test("the report prints light, without controls, and no wider than the paper", async (t) => {
  const { page } = await open(t, new Machine(t).html("report", "demo:analysis"), { colorScheme: "dark" });
  await paints(plot(page, "Load"), /#/);
  const dark = await picture(page);
  await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
  assert.notEqual(await picture(page), dark);
  await page.emulateMedia({ media: "print" });
  await page.setViewportSize({ width: 690, height: 1000 });
  assert.equal(await isDark(page), false);
  await counts(button(page, /Metrics|Zoom in|Print/), 0);
  await fitsWidth(page);
});

test("sixteen GPUs fit a wide window and a narrow one", async (t) => {
  const gpus = Array.from({ length: 16 }, (_, index) => busy(unusedPid + index));
  const { page } = await open(t, (await new Machine(t, { gpus }).serve([])).url);
  await counts(rows(page, "Devices"), 16);
  await paints(plot(page, "GPU 15: Memory"), /#/);
  await fitsWidth(page);
  await page.setViewportSize(narrow.viewport);
  await fitsWidth(page);
});

test("a recording, its report and a comparison fit a narrow window", async (t) => {
  const machine = new Machine(t);
  const urls = [
    (await machine.serve(["demo:analysis"])).url,
    machine.html("report", "demo:analysis"),
    machine.html("compare", "demo:starved", "demo:starved-fixed"),
  ];
  for (const url of urls) {
    const { page } = await open(t, url, narrow);
    await paints(page.getByRole("figure").first(), /#/);
    await fitsWidth(page);
  }
});
