import { accessSync, constants } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";

function onPath(name: string): string[] {
  return (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, name))
    .filter((file) => {
      try {
        accessSync(file, constants.X_OK);
        return true;
      } catch {
        return false;
      }
    });
}

/** The Chromium on PATH. `./dev` looks for the same names. */
export async function launch(): Promise<Browser> {
  const [executablePath] = ["chromium", "chromium-browser", "google-chrome"].flatMap(onPath);
  if (!executablePath) throw new Error("No Chromium is on PATH.");
  // Left alone, Chromium calls home at every start.
  const quiet = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
  ];
  return chromium.launch({ executablePath, args: ["--disable-gpu", ...quiet] });
}
