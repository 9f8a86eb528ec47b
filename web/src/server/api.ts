import type { Failure } from "../model/machine.ts";

export type Parameters = Record<string, string | number | undefined>;

/** Relative to the page's own path, so that it works under whatever prefix a proxy gives it. */
export function apiUrl(name: string, parameters: Parameters = {}): string {
  const url = new URL(location.origin);
  url.pathname = `${location.pathname.replace(/\/$/, "")}/api/${name}`;
  url.searchParams.set("token", new URLSearchParams(location.search).get("token") ?? "");
  for (const [key, value] of Object.entries(parameters)) {
    if (value !== undefined)
      url.searchParams.set(key, typeof value === "number" ? `${Number(value.toFixed(3))}` : value);
  }
  return url.href;
}

export interface Refusal extends Failure {
  /** 0 if nothing answered. */
  status: number;
}

export type Answer<T> = { document: T; refusal?: undefined } | { document?: undefined; refusal: Refusal };

/** Never throws: a server that has gone is an everyday matter. */
export async function get<T>(url: string, signal?: AbortSignal): Promise<Answer<T>> {
  let status = 0;
  try {
    const response = await fetch(url, { signal, cache: "no-store" });
    status = response.status;
    if (response.ok) return { document: (await response.json()) as T };
    const failure = (await response.json()) as Partial<Failure>;
    return {
      refusal: { status, error: failure.error ?? `The answer had status ${status}.`, remedy: failure.remedy ?? null },
    };
  } catch {
    // A proxy's own error page is no JSON, and comes here too.
    return { refusal: { status, error: "gpuscope does not answer.", remedy: null } };
  }
}
