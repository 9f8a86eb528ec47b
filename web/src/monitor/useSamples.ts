import { useEffect, useRef, useState } from "preact/hooks";
import type { Snapshot } from "../model/machine.ts";

/** Figures that change faster cannot be read, and drawing them would only keep a core busy. */
const leastPauseMs = 250;

/** The samples that came since the page last drew, and the function that takes each as it comes. */
export function useSamples(): [Snapshot[], (sample: Snapshot) => void] {
  const [batch, setBatch] = useState<Snapshot[]>([]);
  const waiting = useRef<Snapshot[]>([]);
  const timer = useRef<number | undefined>(undefined);
  useEffect(() => () => clearTimeout(timer.current), []);

  const release = () => {
    timer.current = undefined;
    if (waiting.current.length === 0) return;
    setBatch(waiting.current.splice(0));
    timer.current = window.setTimeout(release, leastPauseMs);
  };
  const take = (sample: Snapshot) => {
    waiting.current.push(sample);
    if (timer.current === undefined) release();
  };
  return [batch, take];
}
