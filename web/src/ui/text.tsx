import type { ComponentChildren } from "preact";
import { tidy } from "../model/format.ts";
import { Icon } from "./Icon.tsx";

/** Each has an icon of its own shape, so that none is told by colour alone. */
export type Tone = "good" | "info" | "warning" | "critical" | "neutral";

/** A line never ends between a figure and its unit. */
const unbroken = (text: string) => text.replace(/(\d) (m?s|[KMGT]iB|W|k?J|MHz)\b/g, "$1\u00a0$2");

/** Sentences from the binary, which puts code between backticks. */
export function Prose({ text }: { text: string }) {
  const parts = tidy(text, 4000).split(/`([^`]+)`/);
  return <>{parts.map((part, index) => (index % 2 === 1 ? <code key={index}>{part}</code> : unbroken(part)))}</>;
}

/** A name that someone else chose. It is cut to the room that it has, and shown whole under the pointer. */
export function Name({ text, whole = text }: { text: string; whole?: string }) {
  return (
    <bdi class="name" title={tidy(whole, 1000)}>
      {tidy(text)}
    </bdi>
  );
}

export function Badge({ tone, title, children }: { tone: Tone; title?: string; children: ComponentChildren }) {
  return (
    <span class={`badge ${tone}`} title={title}>
      <Icon name={tone} />
      {children}
    </span>
  );
}

export function Notice({ tone, alert, children }: { tone: Tone; alert?: boolean; children: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={alert ? "alert" : undefined}>
      <Icon name={tone} />
      <div>{children}</div>
    </div>
  );
}

export function Advice({ label = "Try", text }: { label?: string; text: string }) {
  if (!text) return null;
  return (
    <p class="advice">
      <b>{label}</b>
      <span>
        <Prose text={text} />
      </span>
    </p>
  );
}

export type Fact = readonly [label: string, value: ComponentChildren];

/** Labels and values. A fact without a value is left out. */
export function Facts({
  facts,
  kind = "facts",
}: {
  facts: readonly Fact[];
  kind?: "facts" | "figures" | "properties";
}) {
  return (
    <dl class={kind}>
      {facts.map(([label, value]) =>
        value ? (
          <div key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ) : null,
      )}
    </dl>
  );
}
