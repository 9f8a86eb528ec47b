import assert from "node:assert/strict";
import { after, type TestContext } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import type { BrowserContextOptions, Locator, Page } from "playwright-core";
import { launch } from "./browser.ts";
import { atEnd } from "./cleanup.ts";

/** Generous, since it is only ever used up by a test that fails. */
const patienceMs = 45_000;

const browser = await launch();
after(() => browser.close());

interface Options extends BrowserContextOptions {
  /** The test takes the server away, so Chromium will log requests that fail. */
  outages?: boolean;
}

/** Opens a page. The test fails if it ever logs an error, throws, opens an alert or breaks its security policy. */
export async function open(t: TestContext, url: string, { outages, ...options }: Options = {}) {
  const context = await browser.newContext({ viewport: { width: 1400, height: 1000 }, ...options });
  context.setDefaultTimeout(patienceMs);
  const page = await context.newPage();
  const problems: string[] = [];
  const requests: string[] = [];
  page.on("request", (request) => requests.push(request.url()));
  page.on("pageerror", (error) => problems.push(error.stack ?? error.message));
  page.on("dialog", (dialog) => problems.push(`a dialog: ${dialog.message()}`));
  page.on("console", (message) => {
    if (!(outages && message.text().startsWith("Failed to load resource"))) problems.push(message.text());
  });
  await page.addInitScript(() =>
    addEventListener("securitypolicyviolation", (event) => console.error(`CSP: ${event.violatedDirective}`)),
  );
  atEnd(t, async () => {
    await context.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  return { page, requests };
}

/** Repeats an assertion until it holds. */
export async function eventually(assertion: () => unknown): Promise<void> {
  const deadline = Date.now() + patienceMs;
  for (;;) {
    try {
      await assertion();
      return;
    } catch (error) {
      if (Date.now() > deadline) throw error;
      await sleep(50);
    }
  }
}

export const textOf = async (locator: Locator) => (await locator.innerText()).replace(/\s+/g, " ").trim();
export const shows = (locator: Locator, pattern: RegExp) =>
  eventually(async () => assert.match(await textOf(locator), pattern));
export const counts = (locator: Locator, count: number) =>
  eventually(async () => assert.equal(await locator.count(), count));

export const card = (page: Page, name: string) => page.getByRole("region", { name, exact: true });
export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole("button", { name, exact: true });
export const plot = (page: Page, name: string) => page.getByRole("figure", { name, exact: true });
export const rows = (page: Page, table: string) =>
  page.getByRole("table", { name: table, exact: true }).locator("tbody tr");

/** Moves the pointer to a share of a plot's width. */
export async function pointAt(figure: Locator, share: number): Promise<void> {
  const area = figure.getByRole("application");
  const box = await area.boundingBox();
  assert.ok(box);
  await area.hover({ position: { x: share * box.width, y: box.height / 2 } });
}

export async function drag(figure: Locator, from: number, to: number): Promise<void> {
  await pointAt(figure, from);
  await figure.page().mouse.down();
  await pointAt(figure, to);
  await figure.page().mouse.up();
}

/** What the canvas really shows, from left to right: "#" for each stretch with coloured pixels, "." for one without. */
export function painted(figure: Locator): Promise<string> {
  return figure.locator("canvas").evaluate((canvas: HTMLCanvasElement) => {
    const { width, height } = canvas;
    // A copy, since Chromium warns of a canvas that is read often.
    const copy = new OffscreenCanvas(width, height).getContext("2d");
    copy?.drawImage(canvas, 0, 0);
    const pixels = copy?.getImageData(0, 0, width, height).data ?? new Uint8ClampedArray();
    const columns = new Array<string>(width).fill(".");
    for (let at = 0; at < pixels.length; at += 4) {
      const [red = 0, green = 0, blue = 0, alpha = 0] = pixels.subarray(at, at + 4);
      if (alpha > 30 && Math.max(red, green, blue) - Math.min(red, green, blue) > 60) columns[(at / 4) % width] = "#";
    }
    return columns.join("").replace(/(.)\1+/g, "$1");
  });
}

export const paints = (figure: Locator, pattern: RegExp) =>
  eventually(async () => assert.match(await painted(figure), pattern));

export async function fitsWidth(page: Page): Promise<void> {
  await eventually(async () =>
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth), 0),
  );
}
