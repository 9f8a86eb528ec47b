import { useEffect, useRef, useState } from "preact/hooks";
import { apiUrl, get, type Parameters, type Refusal } from "./api.ts";

export interface Fetched<T> {
  /** While the next one loads, the last one stays, so that nothing flashes. */
  document: T | undefined;
  refusal: Refusal | undefined;
  /** Whether `document` answers an earlier question. */
  loading: boolean;
}

/**
 * A route's document; nothing while `parameters` is null. New parameters cancel the request under way. A new `version`
 * asks again only after it, and after a rest, so that a long recording that keeps growing neither starves the page nor
 * keeps the server busy.
 */
export function useDocument<T>(name: string, parameters: Parameters | null, version: unknown = 0): Fetched<T> {
  const url = parameters && apiUrl(name, parameters);
  const [state, setState] = useState<{ url: string; document?: T; refusal?: Refusal } | null>(null);
  const wanted = useRef(version);
  wanted.current = version;
  const refresh = useRef<(() => Promise<void>) | null>(null);

  useEffect(() => {
    if (url === null) {
      setState(null);
      return;
    }
    const abort = new AbortController();
    const cancelled = () => abort.signal.aborted;
    let asked: unknown = abort;
    let busy = false;
    refresh.current = async () => {
      if (busy) return;
      busy = true;
      while (asked !== wanted.current && !cancelled()) {
        asked = wanted.current;
        const start = performance.now();
        const { document, refusal } = await get<T>(url, abort.signal);
        if (cancelled()) return;
        setState((old) => ({ url, refusal, document: document ?? (old?.url === url ? old.document : undefined) }));
        await new Promise((resolve) => setTimeout(resolve, 2 * (performance.now() - start)));
      }
      busy = false;
    };
    return () => abort.abort();
  }, [url]);
  useEffect(() => void refresh.current?.(), [url, version]);

  if (url === null) return { document: undefined, refusal: undefined, loading: false };
  return { document: state?.document, refusal: state?.refusal, loading: state?.url !== url };
}

/** A `version` that grows at that interval. In a hidden tab it stands still, so nothing is asked. */
export function useTurns(refreshMs: number): number {
  const [turn, setTurn] = useState(0);
  useEffect(() => {
    const refresh = () => setTurn((old) => (document.hidden ? old : old + 1));
    const timer = setInterval(refresh, refreshMs);
    document.addEventListener("visibilitychange", refresh);
    return () => {
      clearInterval(timer);
      document.removeEventListener("visibilitychange", refresh);
    };
  }, [refreshMs]);
  return turn;
}
