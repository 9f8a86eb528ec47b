import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { type Reading, unknown } from "../model/format.ts";
import { Button } from "./controls.tsx";
import { Icon } from "./Icon.tsx";

export interface Column<Row> {
  title: string;
  help?: string;
  cell: (row: Row) => ComponentChildren;
  /** What it sorts by. The column is left out if no row has it. */
  value?: (row: Row) => Reading | string;
  /** A `name` takes the room that the others leave. */
  kind?: "number" | "name";
  /** A narrow window leaves it out. */
  minor?: boolean;
}

const classOf = <Row,>({ kind, minor }: Column<Row>) => `${kind ?? ""} ${minor ? "roomy" : ""}`;

export function numeric<Row>(
  title: string,
  value: (row: Row) => Reading,
  format: (value: number) => string,
  help?: string,
): Column<Row> {
  const cell = (row: Row) => {
    const known = value(row);
    return known == null ? <span class="faint">{unknown}</span> : format(known);
  };
  return { title, help, value, cell, kind: "number" };
}

interface Order {
  title: string;
  descending: boolean;
}

function sorted<Row>(rows: readonly Row[], value: (row: Row) => Reading | string, descending: boolean): Row[] {
  return rows.toSorted((first, second) => {
    const [a, b] = [value(first), value(second)];
    // The unknown come last either way.
    if (a == null || b == null) return Number(a == null) - Number(b == null);
    return (descending ? -1 : 1) * (a < b ? -1 : a > b ? 1 : 0);
  });
}

interface Props<Row> {
  label: string;
  columns: Column<Row>[];
  rows: readonly Row[];
  sortable?: boolean;
  /** More rows than this wait behind a button. */
  most?: number;
  /** In place of `most`: the rows that wait behind it, until the table is sorted. */
  isExtra?: (row: Row) => boolean;
  /** What opens under a row. */
  detail?: (row: Row) => ComponentChildren;
  /** What a row has in place of all its cells but the first. */
  remark?: (row: Row) => ComponentChildren;
}

export function Table<Row>(props: Props<Row>) {
  const { label, columns, rows, sortable, most: limit = 40, isExtra, detail, remark } = props;
  const [order, setOrder] = useState<Order | null>(null);
  const [all, setAll] = useState(false);
  const shown = columns.filter(({ value }) => !value || rows.some((row) => value(row) != null));
  const by = shown.find((column) => column.title === order?.title)?.value;
  const ordered = by && order ? sorted(rows, by, order.descending) : rows;
  const usual = rows.filter((row, index) => (isExtra ? !isExtra(row) : index < limit));
  const most = usual.length;

  const heading = (column: Column<Row>, index: number) => {
    const { title, help, kind, value } = column;
    const active = order?.title === title ? order : null;
    const sort = () => setOrder({ title, descending: active ? !active.descending : kind === "number" });
    return (
      <th
        key={index}
        scope="col"
        class={classOf(column)}
        title={help}
        aria-sort={active ? (active.descending ? "descending" : "ascending") : undefined}
      >
        {sortable && value ? (
          <button type="button" onClick={sort}>
            {title}
            {active && <Icon name={active.descending ? "down" : "up"} />}
          </button>
        ) : (
          title
        )}
      </th>
    );
  };

  return (
    <>
      <div class="table-scroll">
        <table aria-label={label}>
          <thead>
            <tr>{shown.map(heading)}</tr>
          </thead>
          <tbody>
            {(all ? ordered : order ? ordered.slice(0, most) : usual).map((row) => {
              const [more, instead] = [detail?.(row), remark?.(row)];
              return (
                <>
                  <tr>
                    {(instead ? shown.slice(0, 1) : shown).map((column, index) => (
                      <td key={index} class={classOf(column)}>
                        {column.cell(row)}
                      </td>
                    ))}
                    {instead && (
                      <td class="wrap" colSpan={shown.length - 1}>
                        {instead}
                      </td>
                    )}
                  </tr>
                  {more && (
                    <tr class="detail">
                      <td colSpan={shown.length}>{more}</td>
                    </tr>
                  )}
                </>
              );
            })}
          </tbody>
        </table>
      </div>
      {rows.length > most && (
        <p class="table-more">
          <Button kind="link" expanded={all} onClick={() => setAll(!all)}>
            {all ? `Show only ${most} of ${rows.length}` : `Show ${rows.length - most} more`}
          </Button>
        </p>
      )}
    </>
  );
}
