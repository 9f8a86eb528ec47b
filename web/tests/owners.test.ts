import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { test } from "node:test";
import { Machine } from "./support/gpuscope.ts";
import { fitsWidth, open, rows, shows } from "./support/page.ts";

test("processes show their pods, and are found by any of their names", async (t) => {
  const machine = new Machine(t);
  const write = (name: string, text = "") => {
    mkdirSync(dirname(machine.path(name)), { recursive: true });
    writeFileSync(machine.path(name), text);
  };
  const logs = ["language-model-trainer-7d9f8b6c5-xk2lp_research_pytorch", "jupyter-alice_hub_notebook"];
  const processes = logs.map((log, index) => {
    const pid = 100 + index;
    const id = `${index}`.repeat(64);
    write(`proc/${pid}/stat`, `${pid} (python) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 500 1000 256 0\n`);
    write(`proc/${pid}/cgroup`, `0::/kubepods.slice/cri-containerd-${id}.scope\n`);
    write(`var/log/containers/${log}-${id}.log`);
    return { pid, memory_mib: 200 - index };
  });
  write("proc/101/environ", "JUPYTERHUB_USER=alice");
  machine.become({ gpus: [{ processes }] });
  const { page } = await open(t, (await machine.serve([], { hostRoot: machine.folder })).url);
  await shows(rows(page, "Processes").first(), /research\/language-m…-xk2lp/);
  await fitsWidth(page);
  await page.getByRole("searchbox").fill("notebook");
  await shows(rows(page, "Processes").first(), /jupyter:alice/);
});
