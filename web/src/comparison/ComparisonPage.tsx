import { EndingBadge } from "../diagnosis/EndingBadge.tsx";
import { FindingArticle } from "../diagnosis/findings.tsx";
import { TimeBudget, Verdict, VerdictAdvice } from "../diagnosis/verdict.tsx";
import { capitalised, date, duration, joined, tidy } from "../model/format.ts";
import type { Meta } from "../model/meta.ts";
import type { ComparedRun, Comparison } from "../model/report.ts";
import { TimelineContext, useZoom } from "../plots/timeline.ts";
import { gpusText } from "../report/figures.tsx";
import { PrintButton, type ReportData } from "../report/ReportPage.tsx";
import { Card, TopBar } from "../ui/layout.tsx";
import { Badge, Name, Notice, Prose, type Tone } from "../ui/text.tsx";
import { ComparedPlots } from "./ComparedPlots.tsx";
import { StepsTable, TracedTable, WholeRunTable } from "./tables.tsx";

export interface ComparisonData {
  meta: Meta;
  comparison: Comparison;
  before: ReportData;
  after: ReportData;
}

const tones: Record<Comparison["outcome"], Tone> = {
  faster: "good",
  slower: "warning",
  same: "neutral",
  unknown: "neutral",
};

/** The summary gives its answer before a colon, and the figures after it. */
function headlineOf(summary: string): [headline: string, rest: string] {
  const [headline = "", ...rest] = summary
    .replace(/\b(AFTER|BEFORE)\b/g, (side) => capitalised(side.toLowerCase()))
    .split(": ");
  return [headline, capitalised(rest.join(": "))];
}

const changes = { came: ["warning", "new"], went: ["good", "gone"], stayed: ["neutral", "in both"] } as const;

function Side({ title, run, longest }: { title: string; run: ComparedRun; longest: number }) {
  return (
    <Card title={title} class="side" note={duration(run.duration_seconds)} actions={<EndingBadge of={run} />}>
      <div class="run">
        <p class="command">
          <Name text={run.command ?? run.file} />
        </p>
        <p class="note">
          {tidy(joined(run.file, gpusText(run.gpus), run.hostname, run.start_time && date(run.start_time)), 300)}
        </p>
      </div>
      <Verdict of={run} />
      <div>
        <TimeBudget of={run} scale={(run.duration_seconds ?? longest) / longest} brief />
      </div>
      <div>
        <VerdictAdvice of={run} />
      </div>
    </Card>
  );
}

function ChangedFindings({ findings }: Pick<Comparison, "findings">) {
  if (findings.length === 0) return null;
  return (
    <Card title="Findings" class="findings">
      {findings.flatMap(({ id, change, before, after }) => {
        const [tone, text] = changes[change];
        return (change === "went" ? before : after).map((finding, index) => (
          <FindingArticle key={`${id} ${index}`} finding={finding} mark={<Badge tone={tone}>{text}</Badge>} />
        ));
      })}
    </Card>
  );
}

/** `compare --html`. */
export function ComparisonPage({ meta, comparison, before, after }: ComparisonData) {
  const reports = [before.report, after.report];
  const timeline = useZoom(meta, {
    from: Math.min(...reports.map((report) => report.from_seconds)),
    to: Math.max(...reports.map((report) => report.from_seconds + report.duration_seconds)),
  });
  const longest = Math.max(comparison.before.duration_seconds ?? 0, comparison.after.duration_seconds ?? 0, 0.001);
  const [headline, rest] = headlineOf(comparison.summary);
  const files = tidy(`${comparison.before.file} → ${comparison.after.file}`);
  return (
    <TimelineContext.Provider value={timeline}>
      <TopBar
        title={files}
        subject={
          <>
            <b>Comparison</b>
            <span class="note">
              <Name text={files} />
            </span>
          </>
        }
      >
        <PrintButton />
      </TopBar>
      <main class="sheet">
        <div class="heading">
          <p>
            <Badge tone={tones[comparison.outcome]}>{comparison.outcome}</Badge>
          </p>
          <h1>{headline}</h1>
          <p class="lead">
            <Prose text={rest} />
          </p>
        </div>
        {comparison.warnings.map(({ severity, text }, index) => (
          <Notice key={index} tone={severity}>
            <Prose text={text} />
          </Notice>
        ))}
        <div class="pair sides">
          <Side title="Before" run={comparison.before} longest={longest} />
          <Side title="After" run={comparison.after} longest={longest} />
        </div>
        <Card title="Whole run">
          <WholeRunTable comparison={comparison} />
        </Card>
        <ChangedFindings findings={comparison.findings} />
        {comparison.steps.length > 0 && (
          <Card title="Steps" note="matched by name">
            <StepsTable steps={comparison.steps} />
          </Card>
        )}
        {comparison.trace && (
          <Card title="Traced inside the job" note="times add up over GPUs and streams" class="long traced">
            <TracedTable title="In all" changes={comparison.trace.totals} />
            <TracedTable title="Changed most" changes={comparison.trace.items} />
          </Card>
        )}
        <ComparedPlots before={before} after={after} />
      </main>
    </TimelineContext.Provider>
  );
}
