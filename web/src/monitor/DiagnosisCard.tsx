import type { Diagnosis } from "../document/blocks.ts";
import { AnswerView, FindingBody } from "../document/BlockView.tsx";
import { joined } from "../model/format.ts";
import { useMeta } from "../model/meta.ts";
import { RefusalNotice } from "../server/Connection.tsx";
import { Icon } from "../ui/Icon.tsx";
import { Card, Empty } from "../ui/layout.tsx";
import { Prose } from "../ui/text.tsx";
import type { MonitorProps } from "./Monitor.tsx";

/** One line each, until opened. The keys keep one open while the diagnosis is renewed. */
function FoldedFindings({ findings }: Pick<Diagnosis["diagnosis_blocks"], "findings">) {
  return (
    <div class="folded-findings">
      {findings.map(({ key, gpus, finding }) => (
        <details key={[key, gpus].join()} class={finding.severity}>
          <summary>
            <Icon name={finding.severity} />
            <b>
              <Prose text={finding.title} />
            </b>
            <span class="note">{gpus.length > 2 ? `${gpus.length} GPUs` : finding.gpus}</span>
            <Icon name="right" />
          </summary>
          <FindingBody finding={finding} />
        </details>
      ))}
    </div>
  );
}

interface Props extends MonitorProps {
  /** Of the selected GPU. */
  label: string;
  /** Why no verdict may be shown, if so. */
  noVerdict: string | undefined;
}

export function DiagnosisCard({ diagnosis: fetched, choices: { watch }, label, noVerdict, period }: Props) {
  const { has_job: hasJob } = useMeta();
  const diagnosis = fetched.document?.diagnosis_blocks;
  // Without a job, GPUs may run unrelated programs, so the verdict is the selected one's.
  const answer = (hasJob ? diagnosis : diagnosis?.gpus.find(({ number }) => number === watch.selected))?.answer;
  const findings = (diagnosis?.findings ?? []).filter(
    ({ gpus }) => gpus.length === 0 || gpus.some((index) => !watch.unwatched.includes(index)),
  );
  const [first, rest] = [findings.filter((each) => each.comes_first), findings.filter((each) => !each.comes_first)];
  const why = watch.unwatched.includes(watch.selected) ? "This GPU is not watched." : "Working it out…";
  return (
    <Card
      title="Diagnosis"
      class={`diagnosis ${fetched.loading ? "loading" : ""}`}
      note={joined(hasJob ? "The job" : `GPU ${label}`, period)}
    >
      <RefusalNotice refusal={fetched.refusal} />
      {first.length > 0 && <FoldedFindings findings={first} />}
      {answer && !noVerdict ? <AnswerView answer={answer} /> : !fetched.refusal && <Empty>{noVerdict ?? why}</Empty>}
      {rest.length > 0 && (
        <div>
          <h3 class="eyebrow">Findings</h3>
          <FoldedFindings findings={rest} />
        </div>
      )}
    </Card>
  );
}
