import type { ComponentChildren } from "preact";
import { percent } from "../model/format.ts";

export interface Share {
  label: string;
  help?: string;
  value: number;
  text: string;
  /** Classes of styles/fills.css: a colour and a texture. */
  fill: string;
}

/** A whole and its parts, as one bar with a legend in the same order. `scale` shortens it, beside a longer one; 0 hides it. */
export function Shares({ label, shares, scale = 1 }: { label: string; shares: Share[]; scale?: number }) {
  const total = shares.reduce((sum, share) => sum + share.value, 0);
  return (
    <div class="shares" role="group" aria-label={label}>
      <div class="shares-bar" style={{ width: `${scale * 100}%`, height: scale ? undefined : 0 }} aria-hidden="true">
        {shares.map((share, index) => (
          <span
            key={index}
            class={`fill ${share.fill}`}
            style={{ flexGrow: (share.value / total) * 100 }}
            title={`${share.label}: ${share.text}`}
          />
        ))}
      </div>
      <ul>
        {shares.map((share, index) => (
          <li key={index} title={share.help}>
            <span class={`swatch fill ${share.fill}`} />
            <bdi class="name">{share.label}</bdi>
            <b>{share.text}</b>
            {scale > 0 && share.value > 0 && (
              <span class="faint">{share.value < total / 200 ? "<1%" : percent((100 * share.value) / total)}</span>
            )}
          </li>
        ))}
      </ul>
    </div>
  );
}

/** A figure with a small bar for its share, from 0 to 1. */
export function Meter({ share, fill, children }: { share: number | null; fill: string; children: ComponentChildren }) {
  return (
    <span class="meter">
      <span class="meter-track" aria-hidden="true">
        {share !== null && <span class={`fill ${fill}`} style={{ width: `${Math.min(share, 1) * 100}%` }} />}
      </span>
      <span>{children}</span>
    </span>
  );
}
