import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** The width or the height of the element that gets the ref, in pixels; 0 until it is laid out. */
export function useSize(side: "width" | "height") {
  const element = useRef<HTMLDivElement>(null);
  const [size, setSize] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setSize(Math.round(entry?.contentRect[side] ?? 0)));
    if (element.current) observer.observe(element.current);
    return () => observer.disconnect();
  }, [side]);
  return [element, size] as const;
}
