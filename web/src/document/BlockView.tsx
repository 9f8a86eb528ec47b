import { useState } from "preact/hooks";
import { joined, tidy } from "../model/format.ts";
import { Icon } from "../ui/Icon.tsx";
import { Shares as Bar } from "../ui/Shares.tsx";
import { type Column, Table as SortableTable } from "../ui/Table.tsx";
import { Advice, Facts, Notice, Prose } from "../ui/text.tsx";
import type { Answer, Block, Cell, Finding, LineEntry, Quote, Row, Shares, Table } from "./blocks.ts";
import { CellView, PlaceLink } from "./cells.tsx";

/** Work is solid, waits are hatched, and what no verdict rests on is grey. */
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
  vacant_seconds: "colour-faint hatch-2",
  kernels: "colour-0",
  collectives: "colour-4 hatch-1",
  copies_in: "colour-3 hatch-2",
  copies_out: "colour-5 hatch-1",
  device_copies: "colour-2",
  setup: "colour-grey",
  gaps: "colour-1 hatch-1",
  untraced: "colour-faint hatch-3",
  unattributed: "colour-5 hatch-3",
  reserved: "colour-grey",
  free: "colour-faint",
};
const otherFills = ["colour-2", "colour-3 hatch-1", "colour-1 hatch-2", "colour-4", "colour-6 hatch-1", "colour-7"];

function Footnote({ text }: { text: string }) {
  return text ? (
    <p class="footnote">
      <Prose text={text} />
    </p>
  ) : null;
}

function SharesView({ shares, titled }: { shares: Shares; titled?: boolean }) {
  const { title, parts, place } = shares;
  const bars = parts.map((part, index) => ({
    ...part,
    label: tidy(part.label),
    fill: fills[part.key] ?? otherFills[index % otherFills.length] ?? "",
  }));
  return (
    <div class="budget stack">
      {titled && (
        <h3>
          <bdi>{tidy(title)}</bdi>
          {place && <PlaceLink place={place} />}
        </h3>
      )}
      <Bar label={tidy(title)} shares={bars} scale={shares.scale} />
      <Footnote text={shares.footnote} />
    </div>
  );
}

function QuoteView({ quote: { place, code } }: { quote: Quote }) {
  return place.text ? (
    <p class="quote">
      <CellView cell={place} />
      <CellView cell={{ text: code, look: "code" }} />
    </p>
  ) : null;
}

function LineView({ entry }: { entry: LineEntry }) {
  return (
    <div class="line-entry stack">
      <p>
        <Prose text={entry.headline} />
      </p>
      <QuoteView quote={entry.line} />
      <Footnote text={entry.remark} />
      <QuoteView quote={entry.awaited_at} />
    </div>
  );
}

export function AnswerView({ answer }: { answer: Answer }) {
  return (
    <>
      <div class="verdict stack">
        <p class="row">
          <CellView cell={answer.badge} />
          <span class="note">{joined(answer.confidence, answer.pace.replace(/\.$/, ""))}</span>
          {answer.place && <PlaceLink place={answer.place} />}
        </p>
        <h3>
          <Prose text={answer.headline} />
        </h3>
        {answer.causes.map((cause, index) => (
          <FindingView key={index} finding={cause} />
        ))}
        {answer.lines.map((entry, index) => (
          <LineView key={index} entry={entry} />
        ))}
        <p>
          <Prose text={answer.evidence} />
        </p>
      </div>
      {answer.budget.parts.length > 0 && <SharesView shares={answer.budget} />}
      <Advice label={answer.advice_label} text={answer.advice} />
    </>
  );
}

export function FindingBody({ finding }: { finding: Finding }) {
  return (
    <>
      <p class="finding-tags">
        <span class="note">{tidy([finding.label, ...finding.tags].join(" · "), 400)}</span>
        <PlaceLink place={finding.place} />
      </p>
      <QuoteView quote={finding.location} />
      <Footnote text={finding.inside && `inside \`${finding.inside}\``} />
      <p>
        <Prose text={finding.evidence} />
      </p>
      <Advice label="Fix" text={finding.advice} />
    </>
  );
}

function FindingView({ finding }: { finding: Finding }) {
  return (
    <article class={`finding ${finding.severity}`}>
      <Icon name={finding.severity} />
      <h3>
        <span>
          <Prose text={finding.title} />
        </span>{" "}
        <CellView cell={finding.mark} />
      </h3>
      <FindingBody finding={finding} />
    </article>
  );
}

const sortKey = (cell?: Cell) => (cell?.link ? cell.text : cell?.value);

function TableView({ table: { title, columns, rows } }: { table: Table }) {
  const [open, setOpen] = useState<number | null>(null);
  const firstCell = (row: Row, cell: Cell) => {
    const [index, style] = [rows.indexOf(row), { paddingLeft: `${Math.min(row.depth ?? 0, 6)}rem` }];
    const content = <CellView cell={cell} />;
    if (!row.detail) return <div style={style}>{content}</div>;
    const toggle = () => setOpen(open === index ? null : index);
    return (
      <button type="button" class="opener row" style={style} aria-expanded={open === index} onClick={toggle}>
        <Icon name="right" />
        {content}
      </button>
    );
  };
  const shown = columns.map((column, index): Column<Row> => ({
    ...column,
    value: rows.some((row) => sortKey(row.cells[index]) != null) ? (row) => sortKey(row.cells[index]) : undefined,
    cell(row) {
      const cell = row.cells[index] ?? {};
      return index === 0 ? firstCell(row, cell) : <CellView cell={cell} />;
    },
  }));
  const detail = (row: Row) =>
    row.detail &&
    row === rows[open ?? -1] && (
      <div class="row-detail stack">
        <AnswerView answer={row.detail} />
      </div>
    );
  return (
    <SortableTable
      label={title}
      columns={shown}
      rows={rows}
      sortable={rows.length > 1}
      isExtra={(row) => row.extra ?? false}
      detail={detail}
      remark={(row) => row.remark && <CellView cell={row.remark} />}
    />
  );
}

export function BlockView({ block }: { block: Block }) {
  switch (block.type) {
    case "footnote":
      return <Footnote text={block.text} />;
    case "note":
      return (
        <Notice tone={block.severity}>
          <Prose text={block.text} />
        </Notice>
      );
    case "facts":
      return (
        <Facts
          kind={block.are_totals ? "figures" : "facts"}
          facts={block.items.map(([label, cell]) => [label, <CellView key={label} cell={cell} />])}
        />
      );
    case "shares":
      return <SharesView shares={block} titled />;
    case "answer":
      return <AnswerView answer={block} />;
    case "finding":
      return <FindingView finding={block} />;
    case "line":
      return <LineView entry={block} />;
    case "table":
      return <TableView table={block} />;
  }
}
