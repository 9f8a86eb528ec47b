import assert from "node:assert/strict";
import { test } from "node:test";
import { busy, Machine, unusedPid } from "./support/gpuscope.ts";
import { button, card, counts, open, paints, plot, rows, shows } from "./support/page.ts";
import { startProxy } from "./support/proxy.ts";

const one = { gpus: [busy(unusedPid)] };
const token = "a-token-that-outlives-the-server";
const fast = ["--interval", "200ms"];

for (const [strips, ending] of [
  [true, "/"],
  [true, ""],
  [false, "/"],
  [false, ""],
] as const) {
  test(`works at /user/ada/proxy/9477${ending} behind a proxy that ${strips ? "strips" : "keeps"} the prefix`, async (t) => {
    const server = await new Machine(t, one).serve(fast, { token });
    const proxy = await startProxy(t, server.port, "/user/ada/proxy/9477", strips);
    const { page } = await open(t, `${proxy.url}${ending}?token=${token}`);
    await paints(plot(page, "GPU 0: Load"), /#/);
    await shows(card(page, "Properties"), /Compute capability 9\.0/);
    assert.ok(
      (await page.getByRole("link", { name: "CSV" }).getAttribute("href"))?.startsWith(`${proxy.url}/api/csv?`),
    );
    assert.deepEqual(proxy.strays, []);
  });
}

test("says when the connection is lost, and fills in what it missed", async (t) => {
  const machine = new Machine(t, one);
  const server = await machine.serve(fast, { token });
  const proxy = await startProxy(t, server.port, "/tunnel", true);
  const { page } = await open(t, `${proxy.url}?token=${token}`, { outages: true });
  await shows(plot(page, "GPU 0: Load"), /97%/);

  proxy.cut();
  await shows(page.getByRole("alert"), /The connection is lost/);
  await shows(page.getByRole("status"), /Offline/);
  // By the fourth refusal the silence is long enough to be a gap, if it were not filled.
  for (let refusals = 0; refusals < 4; refusals++) await page.waitForResponse((response) => response.status() === 502);
  machine.become({ gpus: [busy(unusedPid, { utilization: 42 })] });
  proxy.mend();

  await counts(page.getByRole("alert"), 0);
  await shows(plot(page, "GPU 0: Load"), /42%/);
  await paints(plot(page, "GPU 0: Power"), /^\.?#\.?$/);
});

test("explains a server that came back with another token", async (t) => {
  const machine = new Machine(t, one);
  const proxy = await startProxy(t, (await machine.serve(fast, { token })).port, "/tunnel", true);
  const { page } = await open(t, `${proxy.url}?token=${token}`, { outages: true });
  await counts(rows(page, "Devices"), 1);
  proxy.cut();
  proxy.mend((await machine.serve(fast)).port);
  await shows(page.getByRole("alert"), /does not accept this page’s token.*printed last/);
});

test("begins afresh with a server that came back with the same token", async (t) => {
  const machine = new Machine(t, one);
  const first = await machine.serve(fast, { token });
  const proxy = await startProxy(t, first.port, "/tunnel", true);
  const { page } = await open(t, `${proxy.url}?token=${token}`, { outages: true });
  await counts(rows(page, "Devices"), 1);
  await first.stop();
  await shows(page.getByRole("alert"), /The connection is lost/);
  machine.become({ gpus: [{}, {}, {}] });
  proxy.mend((await machine.serve(fast, { token })).port);
  await counts(rows(page, "Devices"), 3);
  await shows(page.getByRole("alert"), /The server was restarted/);
  await button(page, "Dismiss").click();
  await counts(page.getByRole("alert"), 0);
});

test("a wrong token, or none, gets a page that says what to do, and no readings", async (t) => {
  const server = await new Machine(t, one).serve(fast);
  for (const query of ["?token=wrong", ""]) {
    const { page } = await open(t, server.url.replace(/\?.*/, query), { outages: true });
    await shows(page.getByRole("alert"), /token.*gpuscope serve/);
    assert.doesNotMatch(await page.content(), /H200/);
  }
});
