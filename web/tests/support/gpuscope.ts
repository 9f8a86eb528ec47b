// The real binary, on the fake driver.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { atEnd, type Owner } from "./cleanup.ts";

const root = resolve(import.meta.dirname, "../../..");
export const binary = process.env.GPUSCOPE ?? join(root, "build/dist/bin/gpuscope");
const fakeDriver = process.env.GPUSCOPE_FAKE_DRIVER ?? join(root, "build/release/tests/fake_driver/current");

/** tests/fake_driver/README.md lists the keys. */
export type Scenario = Record<string, unknown>;

export interface Server {
  url: string;
  port: number;
  stop: () => Promise<void>;
}

/** A folder and a fake machine, whose processes end with their owner. */
export class Machine {
  readonly folder = mkdtempSync(join(tmpdir(), "gpuscope-web-"));
  readonly #stops: (() => Promise<void>)[] = [];

  constructor(owner: Owner, scenario: Scenario = { gpus: [] }) {
    this.become(scenario);
    atEnd(owner, async () => {
      await Promise.all(this.#stops.map((stop) => stop()));
      rmSync(this.folder, { recursive: true, force: true });
    });
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  become(scenario: Scenario): void {
    writeFileSync(this.path("next.json"), JSON.stringify(scenario));
    renameSync(this.path("next.json"), this.path("scenario.json"));
  }

  #options(env: NodeJS.ProcessEnv = {}) {
    const fake = { LD_LIBRARY_PATH: fakeDriver, GPUSCOPE_FAKE_SCENARIO: this.path("scenario.json") };
    return { cwd: this.folder, env: { PATH: process.env.PATH, ...fake, ...env } };
  }

  /** Runs a command of gpuscope to its end, and returns its output. */
  run(...args: string[]): string {
    return execFileSync(binary, args, { ...this.#options(), encoding: "utf8", stdio: "pipe", maxBuffer: 2 ** 28 });
  }

  start(program: string, args: string[], env?: NodeJS.ProcessEnv) {
    const child = spawn(program, args, this.#options(env));
    const exited = once(child, "exit");
    const stop = async () => {
      child.kill();
      await exited;
    };
    this.#stops.push(stop);
    return { child, exited, stop };
  }

  async serve(
    args: string[],
    { port = 0, token, hostRoot }: { port?: number; token?: string; hostRoot?: string } = {},
  ): Promise<Server> {
    const { child, stop } = this.start(binary, ["serve", "--listen", `127.0.0.1:${port}`, ...args], {
      GPUSCOPE_TOKEN: token,
      GPUSCOPE_HOST_ROOT: hostRoot,
    });
    let complaint = "";
    child.stderr.on("data", (chunk: Buffer) => (complaint += chunk.toString()));
    for await (const url of createInterface(child.stdout)) return { url, port: Number(new URL(url).port), stop };
    throw new Error(`gpuscope serve printed no URL: ${complaint}`);
  }

  /** The address of what `report` or `compare` writes with --html. */
  html(...args: string[]): string {
    const file = this.path(`${args[0] ?? ""}.html`);
    rmSync(file, { force: true });
    this.run(...args, "--html", file);
    return `file://${file}`;
  }
}

/** A GPU at work, with one process that is not visible. */
export const busy = (pid: number, more: Scenario = {}): Scenario => ({
  utilization: 97,
  gpm: { sm: 88, tensor: 61, dram: 38 },
  temperature: 71,
  power_w: 600,
  processes: [{ pid, memory_mib: 20480, utilization: 97 }],
  ...more,
});

/** Near the greatest that Linux allows, so no process that has a GPU open will have it. */
export const unusedPid = 4_190_000;
