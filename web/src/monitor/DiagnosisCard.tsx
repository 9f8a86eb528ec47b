import { FoldedFindings } from "../diagnosis/findings.tsx";
import { TimeBudget, Verdict, VerdictAdvice } from "../diagnosis/verdict.tsx";
import { joined } from "../model/format.ts";
import { useMeta } from "../model/meta.ts";
import { RefusalNotice } from "../server/Connection.tsx";
import type { Fetched } from "../server/useDocument.ts";
import type { Diagnosis } from "../server/useEvents.ts";
import { Card, Empty } from "../ui/layout.tsx";
import type { Watch } from "./Devices.tsx";

export function DiagnosisCard({
  fetched,
  watch,
  label,
  noVerdict,
  period,
}: {
  fetched: Fetched<Diagnosis>;
  watch: Watch;
  /** Of the selected GPU. */
  label: string;
  /** Why no verdict may be shown, if so. */
  noVerdict: string | undefined;
  period: string;
}) {
  const { has_job: hasJob } = useMeta();
  const diagnosis = fetched.document;
  // Without a job, GPUs may run unrelated programs, so the verdict is the selected one's.
  const assessment = hasJob ? diagnosis : diagnosis?.gpus.find(({ number }) => number === watch.selected);
  const findings = (diagnosis?.findings ?? []).filter(
    ({ gpu_numbers: indices }) => indices.length === 0 || indices.some((index) => !watch.unwatched.includes(index)),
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
      {assessment && !noVerdict ? (
        <>
          <Verdict of={assessment} />
          <TimeBudget of={assessment} beside={hasJob ? diagnosis?.beside : null} />
          <VerdictAdvice of={assessment} />
        </>
      ) : (
        !fetched.refusal && <Empty>{noVerdict ?? why}</Empty>
      )}
      {rest.length > 0 && (
        <div>
          <h3 class="eyebrow">Findings</h3>
          <FoldedFindings findings={rest} />
        </div>
      )}
    </Card>
  );
}
