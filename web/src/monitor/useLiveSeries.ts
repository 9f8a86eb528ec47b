import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Snapshot } from "../model/machine.ts";
import type { Meta } from "../model/meta.ts";
import { appended, noSeries, type Series } from "../model/series.ts";
import { apiUrl, get } from "../server/api.ts";

/** A long window comes thinned to this, and is fetched anew once samples have doubled it. */
const points = 600;

/** The last `window` seconds: fetched whenever `version` or what is wanted changes, and grown from samples in between. */
export function useLiveSeries(
  meta: Meta,
  samples: Snapshot[],
  metrics: string[],
  window: number,
  version: unknown,
): Series {
  const sample = samples.at(-1);
  const [series, setSeries] = useState(noSeries);
  const [refills, setRefills] = useState(0);
  /** The samples that came while the request was under way, which its answer may lack. */
  const meanwhile = useRef<Snapshot[] | null>(null);
  const grow = (old: Series, next: Snapshot) =>
    appended(old, next, { metrics, from: next.seconds - window, silence: 3 * meta.interval_seconds + 1 });

  useEffect(() => {
    if (!sample) return;
    const abort = new AbortController();
    const missed: Snapshot[] = (meanwhile.current = [sample]);
    const from = Math.max(sample.seconds - window - 2 * meta.interval_seconds, meta.first_seconds);
    void get<Series>(apiUrl("series", { from, points, metrics: metrics.join() }), abort.signal).then(({ document }) => {
      if (abort.signal.aborted) return;
      meanwhile.current = null;
      if (document) setSeries(missed.reduce(grow, document));
    });
    return () => abort.abort();
  }, [sample === undefined, metrics.join(), window, version, refills]);

  useLayoutEffect(() => {
    if (!sample) return;
    if (meanwhile.current) meanwhile.current.push(...samples);
    else if (series.seconds.length > 2 * points) setRefills(refills + 1);
    setSeries((old) => (old === noSeries && meanwhile.current ? old : samples.reduce(grow, old)));
  }, [samples]);

  return series;
}
