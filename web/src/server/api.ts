import type { Failure } from "../model/machine.ts";

export type Parameters = Record<string, string | number | undefined>;

const asked = new URLSearchParams(location.search);

/** The host or job that this page is of, if the server has several. Its end is fixed, so that all requests mean the same. */
export const part: Parameters | null =
  asked.has("host") || asked.has("job")
    ? {
        host: asked.get("host") ?? undefined,
        job: asked.get("job") ?? undefined,
        since: asked.get("since") ?? undefined,
        until: asked.get("until") ?? Math.ceil(Date.now() / 1000),
      }
    : null;

function withParameters(url: URL, parameters: Parameters): string {
  for (const [key, value] of Object.entries(parameters)) {
    if (value !== undefined)
      url.searchParams.set(key, typeof value === "number" ? `${Number(value.toFixed(3))}` : value);
  }
  return url.href;
}

/** Another page of this server: a fleet, or a part of it. The token and the range's length are kept. */
export function pageUrl(parameters: Parameters = {}): string {
  const url = new URL(location.href);
  for (const key of ["host", "job", "until", "unwatched"]) url.searchParams.delete(key);
  return withParameters(url, parameters);
}

/** The GPUs that the reader has unticked. They are kept in the page's address, so that a reload keeps them too. */
export function savedUnwatched(): number[] | null {
  return (
    new URLSearchParams(location.search)
      .get("unwatched")
      ?.match(/\d+|^$/g)
      ?.filter(Boolean)
      .map(Number) ?? null
  );
}

export function saveUnwatched(indices: number[]): void {
  history.replaceState(null, "", withParameters(new URL(location.href), { unwatched: indices.join() }));
}

/** Relative to the page's own path, so that it works under whatever prefix a proxy gives it. */
export function apiUrl(name: string, parameters: Parameters = {}): string {
  const url = new URL(location.origin);
  url.pathname = `${location.pathname.replace(/\/$/, "")}/api/${name}`;
  return withParameters(url, { token: asked.get("token") ?? "", ...part, ...parameters });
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
