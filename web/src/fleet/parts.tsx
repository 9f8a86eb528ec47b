// What all of a fleet's cards share.

import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Cell } from "../document/blocks.ts";
import type { Fleet, State } from "../model/fleet.ts";
import { pageUrl } from "../server/api.ts";

/** Each has a hatching of its own too. */
export const fills: Record<State, string> = {
  working: "colour-2",
  idle: "colour-1",
  stalled: "colour-5 hatch-1",
  throttled: "colour-3 hatch-2",
  lost: "colour-7",
  free: "colour-faint",
  silent: "colour-grey tinted hatch-1",
  unknown: "colour-grey hatch-3",
};

export const labelOf = (fleet: Fleet, state: State | null) => fleet.states.find(({ id }) => id === state)?.label ?? "";

export function HoursBar({ text, shares }: { text: string; shares: [State, number][] }) {
  return (
    <span class="meter">
      <span class="hours-bar roomy" aria-hidden="true">
        {shares.map(([state, share]) => (
          <span key={state} class={`fill ${fills[state]}`} style={{ width: `${100 * share}%` }} />
        ))}
      </span>
      <span>{text}</span>
    </span>
  );
}

/** The time up to which a link opens its host or job; undefined for a live host. A file has null, and no links. */
export const UntilContext = createContext<number | null | undefined>(null);
/** Sets the filter, on a page that has one. */
export const FilterContext = createContext<((text: string) => void) | null>(null);

type OpenProps = Cell["link"] & { class?: string; children: ComponentChildren };

export function Open({ host, job, user, namespace, class: name = "opens", children }: OpenProps) {
  const [until, setFilter] = [useContext(UntilContext), useContext(FilterContext)];
  const [kind, only] = user ? ["user", user] : ["namespace", namespace];
  if (only && setFilter)
    return (
      <button
        type="button"
        class={name}
        title={`Show only this ${kind}’s`}
        onClick={() => setFilter(`${kind}:${only}`)}
      >
        {children}
      </button>
    );
  if (until === null || !(host ?? job)) return <span class={name}>{children}</span>;
  return (
    <a class={name} href={pageUrl({ host, job, until })}>
      {children}
    </a>
  );
}
