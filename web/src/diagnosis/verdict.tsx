import { capitalised, duration } from "../model/format.ts";
import { useMeta } from "../model/meta.ts";
import type { Assessment } from "../model/report.ts";
import { Shares } from "../ui/Shares.tsx";
import { Badge, Prose, type Tone } from "../ui/text.tsx";

function toneOf(verdict: string): Tone {
  if (verdict === "unknown" || verdict === "idle") return "neutral";
  return verdict.startsWith("gpu-") ? "good" : "warning";
}

/** As in the terminal, a question mark says that the verdict is only possible. */
export function VerdictBadge({ of: { verdict, confidence } }: { of: Assessment }) {
  const meaning = capitalised(useMeta().verdicts[verdict] ?? verdict);
  const known = verdict !== "unknown";
  return (
    <Badge tone={toneOf(verdict)} title={known ? `${meaning} (${confidence})` : meaning}>
      {verdict}
      {known && confidence === "possible" && "?"}
    </Badge>
  );
}

export function Verdict({ of: { verdict, confidence, evidence } }: { of: Assessment }) {
  return (
    <div class="verdict">
      <p class="verdict-id">
        <Badge tone={toneOf(verdict)}>{verdict}</Badge>
        {verdict !== "unknown" && <span class="note">{confidence}</span>}
      </p>
      <h3>{capitalised(useMeta().verdicts[verdict] ?? verdict)}</h3>
      <p>
        <Prose text={evidence} />
      </p>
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

export function VerdictAdvice({ of }: { of: Assessment }) {
  return <Advice label={of.verdict === "unknown" ? "To tell" : "Try"} text={of.advice} />;
}

/** Work is solid, waits are hatched, and what is set aside is grey. */
const fills: Partial<Record<string, string>> = {
  working_seconds: "colour-0",
  copying_seconds: "colour-3 hatch-2",
  cpu_wait_seconds: "colour-1 hatch-1",
  storage_wait_seconds: "colour-5 hatch-2",
  nothing_seconds: "colour-6 hatch-3",
  unknown_seconds: "colour-faint hatch-3",
  startup_seconds: "colour-faint",
  shutdown_seconds: "colour-grey",
  prompt_seconds: "colour-faint hatch-1",
};

/** Of the time. Less is the noise of the readings. */
const leastShown = 0.005;

/** `brief` leaves out the sentences under the bar. */
export function TimeBudget({
  of,
  beside,
  scale,
  brief,
}: {
  of: Assessment;
  beside?: string | null;
  scale?: number;
  brief?: boolean;
}) {
  const parts = useMeta().uses.map((use) => ({ ...use, seconds: of.budget[use.key] ?? 0 }));
  const total = parts.reduce((sum, part) => sum + part.seconds, 0);
  const shown = parts.filter((part) => part.seconds > leastShown * total);
  if (shown.every((part) => part.key === "unknown_seconds")) return null;
  const shares = shown.map(({ key, label, seconds }) => ({
    label: capitalised(label),
    value: seconds,
    text: duration(seconds),
    fill: fills[key] ?? "colour-faint hatch-2",
  }));
  const words = brief ? "" : [of.gain, beside].join(" ").trim();
  return (
    <div class="budget">
      <Shares label="Time budget" shares={shares} scale={scale} />
      {words && (
        <p class="muted">
          <Prose text={words} />
        </p>
      )}
    </div>
  );
}
