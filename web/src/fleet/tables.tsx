import type { Block, Row, Section } from "../document/blocks.ts";
import { SectionView } from "../document/Sheet.tsx";
import { dayAndTime, filterOf, type Fleet, type FleetEvent } from "../model/fleet.ts";
import { tidy } from "../model/format.ts";
import { Card } from "../ui/layout.tsx";
import { type Column, Table } from "../ui/Table.tsx";
import { Name } from "../ui/text.tsx";
import { Open } from "./parts.tsx";

/** A section with only the rows whose user, namespace, job or hosts match the filter. */
export function FilteredSection({ section, filter }: { section: Section; filter: string }) {
  const { has, holds } = filterOf(filter);
  const matches = ({ cells }: Row) =>
    cells.some(({ link, text, tooltip }) => link && (has(text, tooltip) || holds(link)));
  const filtered = (block: Block): Block => {
    if (block.type !== "table" || filter.trim() === "") return block;
    const rows = block.rows.filter(matches).map((row, index) => ({ ...row, extra: block.rows[index]?.extra }));
    return rows.length > 0 ? { ...block, rows } : { type: "footnote", text: "None matches the filter." };
  };
  return <SectionView section={{ ...section, blocks: section.blocks.map(filtered) }} />;
}

export function FleetEventsCard({ fleet, events }: { fleet: Fleet; events: FleetEvent[] }) {
  if (events.length === 0) return null;
  const place = ({ gpu }: FleetEvent) => {
    const { host = "", index = 0 } = fleet.gpus[gpu] ?? {};
    return (
      <Open host={host}>
        <Name text={`${host}:${index}`} />
      </Open>
    );
  };
  const columns: Column<FleetEvent>[] = [
    { title: "When", cell: (event) => dayAndTime(event.unix_seconds) },
    { title: "GPU", cell: place },
    { title: "What", kind: "name", cell: (event) => <span class="wrap">{tidy(event.text, 400)}</span> },
  ];
  return (
    <Card title="Events" note="the latest first">
      <Table label="Events" columns={columns} rows={events.toReversed()} most={6} />
    </Card>
  );
}
