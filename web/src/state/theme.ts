import { Store } from "./store.ts";

export type Theme = "light" | "dark";

const key = "gpuscope-theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const systemTheme = (): Theme => (systemIsDark.matches ? "dark" : "light");

// A sandboxed frame, such as Jupyter's preview of a file, refuses storage. The choice then lasts until the page closes.
function remembered(): Theme | null {
  try {
    const value = localStorage.getItem(key);
    return value === "light" || value === "dark" ? value : null;
  } catch {
    return null;
  }
}

function remember(value: Theme | null): void {
  try {
    if (value === null) localStorage.removeItem(key);
    else localStorage.setItem(key, value);
  } catch {
    // As above.
  }
}

let chosen = remembered();
export const theme = new Store<Theme>("light");

function apply(value: Theme = chosen ?? systemTheme()): void {
  document.documentElement.dataset.theme = value;
  theme.set(value);
}

/** Switching back to the system's theme follows the system again. */
export function switchTheme(): void {
  const next = theme.value === "dark" ? "light" : "dark";
  chosen = next === systemTheme() ? null : next;
  remember(chosen);
  apply();
}

export function startTheme(): void {
  apply();
  systemIsDark.addEventListener("change", () => apply());
  // Paper is white, and a style sheet cannot recolour a canvas.
  addEventListener("beforeprint", () => apply("light"));
  addEventListener("afterprint", () => apply());
}
