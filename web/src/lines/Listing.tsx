import { useEffect, useRef } from "preact/hooks";
import { duration, tidy } from "../model/format.ts";
import { colours, type Graph, type LineCost, type SourceFile } from "./profile.ts";

/** Less than this is a rounding error, not a sample. */
const leastSeconds = 0.0005;

/** A narrow window needs the room for the code. */
const classOf = (id: Graph["id"]) => (id === "startup" ? "cost roomy" : "cost");

function CostCell({ cost, graph, index }: { cost: LineCost | undefined; graph: Graph; index: number }) {
  const [own, total] = [cost?.own[index] ?? 0, cost?.total[index] ?? 0];
  if (total < leastSeconds) return <td class={classOf(graph.id)} />;
  const share = (seconds: number) => `${(100 * seconds) / graph.seconds}%`;
  return (
    <td
      class={`${classOf(graph.id)} ${colours[graph.id]} ${own < total / 2 ? "faint" : ""}`}
      style={{ "--own": share(own), "--total": share(total) }}
      title={`${duration(own)} on this line, and ${duration(total - own)} on your lines that it calls or waits for`}
    >
      {duration(total)}
    </td>
  );
}

/** A source file, with the cost beside each line. `line` is marked, and brought into view. */
export function Listing({ file, graphs, line }: { file: SourceFile; graphs: Graph[]; line: number }) {
  const marked = useRef<HTMLTableRowElement>(null);
  useEffect(() => marked.current?.scrollIntoView({ block: "center", inline: "start" }), [file.path, line]);
  const costs = new Map(file.lines.map((cost) => [cost.line, cost]));
  // Lines with a cost are listed even if the text is missing, or ends before them.
  const texts = new Map(file.lines.map((cost) => [cost.line, cost.code]));
  file.text
    ?.trimEnd()
    .split(/\r?\n/)
    .forEach((text, index) => texts.set(index + 1, text));
  const columns = [...graphs.entries()].filter(([index]) =>
    file.lines.some(({ total }) => (total[index] ?? 0) >= leastSeconds),
  );
  return (
    <>
      <table class="listing" aria-label="Source">
        <thead>
          <tr>
            {columns.map(([, { id, label }]) => (
              <th key={id} scope="col" class={classOf(id)}>
                {id === "startup" ? "Start-up" : label}
              </th>
            ))}
            <th scope="col" class="line">
              Line
            </th>
            <th scope="col">Code</th>
          </tr>
        </thead>
        <tbody>
          {[...texts]
            .sort(([first], [second]) => first - second)
            .map(([number, text]) => (
              <tr key={number} ref={number === line ? marked : undefined} aria-current={number === line || undefined}>
                {columns.map(([index, graph]) => (
                  <CostCell key={graph.id} cost={costs.get(number)} graph={graph} index={index} />
                ))}
                <td class="line">{number}</td>
                <td class="code">{tidy(text.replaceAll("\t", "    "), 400)}</td>
              </tr>
            ))}
        </tbody>
      </table>
      <p class="footnote">
        {file.text === null && "The page does not have this file’s text, so only the lines with a cost are listed. "}A
        pale bar is time on other lines of yours that the line calls or waits for.
      </p>
    </>
  );
}
