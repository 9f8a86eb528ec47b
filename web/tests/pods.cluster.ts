// The page of a fleet under Kubernetes. tests/cluster/test_pods.py runs this, with a Prometheus that holds its fleet.

import { test } from "node:test";
import { Machine } from "./support/gpuscope.ts";
import { button, card, counts, fitsWidth, open, rows, shows } from "./support/page.ts";

test("a namespace filters the page, and a pod opens from it", async (t) => {
  const server = await new Machine(t).serve(["--prometheus", process.env.PROMETHEUS_URL ?? ""]);
  const { page } = await open(t, server.url);
  await counts(rows(page, "GPU-hours by namespace"), 5);
  await counts(card(page, "Hosts").getByRole("img", { name: /namespace speech · pod serve-both · container main/ }), 1);
  await page.setViewportSize({ width: 360, height: 740 });
  await fitsWidth(page);

  await button(card(page, "GPU-hours by namespace"), "speech").click();
  await counts(rows(page, "GPU-hours by namespace"), 1);
  await counts(rows(page, "GPU-hours by job or pod"), 5);
  await card(page, "What costs most now").getByRole("link", { name: "serve-both" }).click();
  await shows(page.getByRole("banner"), /job serve-both/);
});
