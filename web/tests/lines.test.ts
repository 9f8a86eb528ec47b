import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { resolve } from "node:path";
import { test } from "node:test";
import type { Page } from "playwright-core";
import { follow, layOut, pathOf, treeOf } from "../src/lines/boxes.ts";
import type { Frame, Graph } from "../src/lines/profile.ts";
import { Machine } from "./support/gpuscope.ts";
import { button, card, counts, drag, eventually, fitsWidth, open, plot, rows, shows } from "./support/page.ts";

/** On an H200: PyTorch waits at loader.py:10 for four workers, which filter images at loader.py:7. */
const recording = resolve(import.meta.dirname, "../../tests/data/stacks/loader.gpuscope");

const graph = (page: Page) => page.getByRole("application", { name: /^Flame graph/ });
const frame = (page: Page, name: RegExp) => button(graph(page), name).first();
const details = (page: Page) => page.getByRole("group", { name: "The chosen frame" });
const markedLine = (page: Page) => page.getByRole("dialog").locator("[aria-current]");

async function boxOf(page: Page, name: RegExp) {
  const box = await frame(page, name).boundingBox();
  assert.ok(box);
  return box;
}

test("library frames that only pass time on are folded, and a zoom outlasts its tree", () => {
  const frames = ["mine", "a", "b", "c", "d"].map((name): Frame => ({
    name,
    kind: name === "mine" ? "own" : "library",
  }));
  const boxes: Graph["boxes"] = [
    [0, 0, 10],
    [1, 1, 10],
    [2, 2, 10],
    [3, 3, 10],
    [4, 4, 4],
  ];
  const tree = (brief: boolean) => treeOf({ id: "idle", label: "", seconds: 10, boxes }, frames, brief);
  const names = (brief: boolean, least: number) => layOut(tree(brief), least).map(({ box }) => box.frame?.name);
  assert.deepEqual(names(false, 0), [undefined, "mine", "a", "b", "c", "d"]);
  assert.deepEqual(names(true, 0), [undefined, "mine", "a", "c", "d"]);
  assert.deepEqual(names(true, 0.5), [undefined, "mine", "a", "c"]);
  const top = layOut(tree(false), 0).at(-1)?.box;
  assert.ok(top);
  assert.equal(follow(tree(false), pathOf(top)).seconds, 4);
  assert.equal(follow(tree(true), pathOf(top)).frame?.name, "a");
});

test("a cause stands under the verdict, and a line opens its source with the cost beside it", async (t) => {
  const { page } = await open(t, new Machine(t).html("report", recording), { offline: true });
  await shows(card(page, "Verdict"), /Cause 1 · too-few-workers .*loader\.py:10.*Fix .*num_workers/);
  const lines = card(page, "More lines of code");
  await shows(lines, /idle for [\d.]+ s at loader\.py:7, inside .*median_filter.*worker.*loader\.py:10/);
  await button(lines, "loader.py:7").click();
  await shows(markedLine(page), /^[\d.]+ s .*7 a=ndi\.median_filter/);
  await shows(rows(page, "Source").first(), /import /);
  await page.keyboard.press("Escape");
  await counts(page.getByRole("dialog"), 0);
  await shows(page.locator(":focus"), /^loader\.py:7$/);
});

test("a worker's stack stands on the one that waits, and a click zooms to a frame", async (t) => {
  const { page } = await open(t, new Machine(t).html("report", recording));
  const waiting = await boxOf(page, /^loader\.py:10/);
  const wait = await boxOf(page, /^waits for a worker/);
  const working = await boxOf(page, /^loader\.py:7/);
  assert.ok(waiting.y > wait.y && wait.y > working.y);
  await frame(page, /^median_filter/).hover();
  await shows(details(page), /median_filter scipy\/ndimage/);

  const isZoomed = async () => (await boxOf(page, /^loader\.py:7/)).width === (await boxOf(page, /^GPU idle/)).width;
  assert.equal(await isZoomed(), false);
  await frame(page, /^loader\.py:7/).click();
  await eventually(async () => assert.equal(await isZoomed(), true));
  await button(page, "Reset the zoom").click();
  await eventually(async () => assert.equal(await isZoomed(), false));

  await counts(frame(page, /^_worker_loop/), 0);
  await page.getByLabel("Every library frame").check();
  await counts(frame(page, /^_worker_loop/), 1);
  await button(card(page, "Flame graph"), "Start-up").click();
  await counts(frame(page, /^<module> · torch\/__init__\.py/), 1);
});

test("the keyboard walks the flame graph, zooms, and opens a frame's source", async (t) => {
  const { page } = await open(t, new Machine(t).html("report", recording));
  await counts(frame(page, /^loader\.py:10/), 1);
  await button(card(page, "Flame graph"), "Source").focus();
  await page.keyboard.press("Tab");
  await shows(page.locator(":focus"), /^GPU idle/);
  await page.keyboard.press("ArrowUp");
  await shows(details(page), /loader\.py:10 for x in/);
  await page.keyboard.press("Enter");
  await counts(button(page, "Reset the zoom"), 1);
  await page.keyboard.press("Escape");
  await counts(button(page, "Reset the zoom"), 0);
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await shows(markedLine(page), /10 for x in/);
});

test("a served recording's flame graph follows the zoom", async (t) => {
  const { page } = await open(t, (await new Machine(t).serve([recording])).url);
  await counts(frame(page, /^loader\.py:7/), 1);
  await drag(plot(page, "GPU 0: Load"), 0.05, 0.3); // Only imports run then.
  await shows(card(page, "Flame graph"), /^Flame graph 0:01/);
  await counts(frame(page, /^loader\.py:7/), 0);
  await counts(frame(page, /^<module> · torch\/__init__\.py/), 1);
  await button(page, "Report").click();
  await shows(card(page, "Verdict"), /loader\.py:10/);
  await button(page, "Whole run").click();
  await counts(frame(page, /^loader\.py:7/), 1);
});

test("source code stays text, and fits a narrow window and paper", async (t) => {
  const machine = new Machine(t);
  const url = new URL(machine.html("report", recording));
  const markup = String.raw`\u003cimg src=x onerror=alert(1)>\u202e` + "W".repeat(300);
  writeFileSync(url, readFileSync(url, "utf8").replaceAll("median_filter", markup));
  const { page } = await open(t, url.href, { viewport: { width: 360, height: 740 }, colorScheme: "dark" });
  await frame(page, /^loader\.py:7/).click();
  await shows(details(page), /<img src=x/);
  await fitsWidth(page);
  await button(card(page, "More lines of code"), "loader.py:7").click();
  await shows(markedLine(page), /<img src=x onerror=alert\(1\)>\ufffdW/);
  assert.equal(await page.locator("img").count(), 0);
  await button(page, "Close").click();
  await page.emulateMedia({ media: "print" });
  await page.setViewportSize({ width: 690, height: 1000 });
  await counts(frame(page, /^loader\.py:7/), 1);
  await counts(button(page, /^(Source|GPU busy|Reset the zoom)$/), 0);
  await fitsWidth(page);
});

test("a comparison lists the lines, and a run without stacks as unknown", async (t) => {
  const old = resolve(import.meta.dirname, "../../tests/data/recordings/v1.gpuscope");
  const { page } = await open(t, new Machine(t).html("compare", recording, old));
  await shows(rows(page, "GPU idle by line").first(), /^loader\.py:7 [\d.]+ s unknown a=ndi\.median_filter/);
  await fitsWidth(page);
});
