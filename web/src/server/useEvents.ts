import { useEffect, useRef, useState } from "preact/hooks";
import type { Diagnosis } from "../document/blocks.ts";
import type { Snapshot } from "../model/machine.ts";
import type { Meta } from "../model/meta.ts";
import { apiUrl, get, type Parameters } from "./api.ts";

interface Events {
  sample: Snapshot;
  diagnosis: Diagnosis;
  grown: { end_seconds: number; complete: boolean; revision: number };
}

type Handlers = { [Name in keyof Events]?: (data: Events[Name]) => void } & {
  /** Something else is served now: the server was restarted with our token, or its file was replaced. */
  replaced: (meta: Meta) => void;
};

export interface Connection {
  /** `refused`: a server answers, but not to our token. */
  status: "open" | "lost" | "refused";
  /** How often the stream has opened. What was missed in between must be fetched. */
  openings: number;
}

const longestRetryMs = 5000;

/** The server's events. A hidden tab takes none, and so costs neither side anything. */
export function useEvents(meta: Meta, parameters: Parameters, handlers: Handlers): Connection {
  const url = apiUrl("events", parameters);
  const [connection, setConnection] = useState<Connection>({ status: "open", openings: 0 });
  const [hidden, setHidden] = useState(document.hidden);
  const current = useRef(handlers);
  current.current = handlers;

  useEffect(() => {
    const update = () => setHidden(document.hidden);
    document.addEventListener("visibilitychange", update);
    return () => document.removeEventListener("visibilitychange", update);
  }, []);

  useEffect(() => {
    if (hidden) return;
    const abort = new AbortController();
    let source: EventSource | undefined;
    let timer: number | undefined;
    let retryMs = 250;
    const after = (ms: number, action: () => void) => {
      clearTimeout(timer);
      timer = window.setTimeout(action, ms);
    };

    const lose = (status: Connection["status"] = "lost") => {
      source?.close();
      setConnection((old) => (old.status === status ? old : { ...old, status }));
      after(retryMs, () => void connect());
      retryMs = Math.min(2 * retryMs, longestRetryMs);
    };

    // A tunnel can die without a word. Live, samples are due, so their absence tells.
    const expectSample = () => {
      if (meta.mode === "live") after(10_000 + 3000 * meta.interval_seconds, lose);
    };

    const isReplaced = (now: Meta) => now.name !== meta.name || now.start_unix_seconds !== meta.start_unix_seconds;

    // A new revision is either the same run with more in it, or another run.
    let revision: number | undefined;
    const checkRevision = async (event: MessageEvent<string>) => {
      const before = revision;
      revision = (JSON.parse(event.data) as Events["grown"]).revision;
      if (before === undefined || before === revision) return;
      const { document: now } = await get<Meta>(apiUrl("meta"), abort.signal);
      if (now && isReplaced(now)) current.current.replaced(now);
    };

    // EventSource would retry by itself, but it does not tell why it failed, nor who answers now.
    const connect = async () => {
      const answer = await get<Meta>(apiUrl("meta"), AbortSignal.any([abort.signal, AbortSignal.timeout(10_000)]));
      if (abort.signal.aborted) return;
      if (answer.refusal) return lose(answer.refusal.status === 403 ? "refused" : "lost");
      if (isReplaced(answer.document)) return current.current.replaced(answer.document);
      source = new EventSource(url);
      source.onerror = () => lose();
      source.onopen = () => {
        retryMs = 250;
        setConnection((old) => ({ status: "open", openings: old.openings + 1 }));
      };
      source.addEventListener("grown", (event: MessageEvent<string>) => void checkRevision(event));
      for (const name of ["sample", "diagnosis", "grown"] as const) {
        source.addEventListener(name, (event: MessageEvent<string>) => {
          expectSample();
          current.current[name]?.(JSON.parse(event.data) as never);
        });
      }
      expectSample();
    };

    void connect();
    return () => {
      abort.abort();
      source?.close();
      clearTimeout(timer);
    };
  }, [url, hidden, meta]);

  return connection;
}
