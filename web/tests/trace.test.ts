import assert from "node:assert/strict";
import { resolve } from "node:path";
import { test } from "node:test";
import { Machine } from "./support/gpuscope.ts";
import { card, counts, fitsWidth, open, rows, shows } from "./support/page.ts";

/** bench/trace/workloads.cu, traced on an H100. */
const recording = resolve(import.meta.dirname, "../../tests/data/traced/cuda.gpuscope");

test("a traced run shows its budget, kernels and copies, for the whole and for a step", async (t) => {
  const { page } = await open(t, new Machine(t).html("report", recording), { offline: true });
  const traced = card(page, "Traced inside the job");
  await shows(traced, /Kernels 1\.60 s .*Copies in 512 ms .*workloads \(PID \d+\) 8\.0 GiB/);
  await shows(rows(page, "Copies").first(), /to the GPU, pageable 460 ms 2 2\.0 GiB 4\.3 GiB\/s/);

  await traced.getByLabel("Part to show").selectOption({ label: "Step kernels" });
  await counts(rows(page, "Kernel"), 1);
  await shows(rows(page, "Kernel"), /300 ms 100% 100 3\.00 ms 33 25%/);
  await counts(rows(page, "Copies"), 0);
});

test("two traced runs are compared by kernel and by kind of copy", async (t) => {
  const { page } = await open(t, new Machine(t).html("compare", recording, recording), { offline: true });
  // Two streams overlap for 0.4 s, so the kernels' sum is more than their 1.60 s on the clock.
  await shows(rows(page, "In all").first(), /Kernels 2\.00 s 2\.00 s 0% 404/);
  await shows(card(page, "Traced inside the job"), /summed over GPUs and streams/);
  await shows(rows(page, "Changed most").filter({ hasText: "to the GPU, pageable" }), /460 ms 460 ms 0% 2/);
});

test("the names of copies and steps are whole in a narrow window and in print", async (t) => {
  const { page } = await open(t, new Machine(t).html("report", recording), { viewport: { width: 400, height: 800 } });
  const cutNames = () =>
    page
      .locator("td.name, td.name *")
      .evaluateAll((all) => all.filter((each) => each.scrollWidth > each.clientWidth).map((each) => each.textContent));
  await shows(rows(page, "Copies").first(), /to the GPU, pageable/);
  assert.deepEqual(await cutNames(), []);
  await page.emulateMedia({ media: "print" });
  await page.setViewportSize({ width: 690, height: 1000 });
  assert.deepEqual(await cutNames(), []);
  await fitsWidth(page);
});
