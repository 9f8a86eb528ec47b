import type { Doctor } from "../model/machine.ts";
import { RefusalNotice } from "../server/Connection.tsx";
import { useDocument } from "../server/useDocument.ts";
import { Icon } from "../ui/Icon.tsx";
import { Empty } from "../ui/layout.tsx";
import { Advice, Prose } from "../ui/text.tsx";

const tones = { ok: "good", note: "info", warning: "warning", failed: "critical", skipped: "neutral" } as const;

export function DoctorChecks() {
  const { document, refusal } = useDocument<Doctor>("doctor", {});
  if (!document) return refusal ? <RefusalNotice refusal={refusal} /> : <Empty>Checking…</Empty>;
  // Without a GPU, a run of checks is skipped for one reason, which is told once.
  const rows = document.checks.flatMap((check) => {
    const alike = document.checks.filter(
      (each) => each === check || (each.status === "skipped" && each.detail === check.detail),
    );
    if (alike.length === 1) return check;
    const detail = `${check.detail ?? ""} That leaves out: ${alike.map(({ title }) => title).join(", ")}.`;
    return alike[0] === check ? { ...check, title: "Skipped", detail } : [];
  });
  return (
    <ul class="checks">
      {rows.map(({ title, status, detail, remedy }, index) => (
        <li key={index} class={tones[status]}>
          <span role="img" aria-label={status} title={status}>
            <Icon name={tones[status]} />
          </span>
          <b>{title}</b>
          <div>
            <p class="muted">
              <Prose text={detail ?? ""} />
            </p>
            <Advice text={remedy ?? ""} />
          </div>
        </li>
      ))}
    </ul>
  );
}
