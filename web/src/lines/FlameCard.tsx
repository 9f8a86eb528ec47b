import { useMemo, useState } from "preact/hooks";
import { Choice } from "../ui/controls.tsx";
import { Card, Empty } from "../ui/layout.tsx";
import { treeOf } from "./boxes.ts";
import { FlameGraph } from "./FlameGraph.tsx";
import { colours, type Graph, type Profile } from "./profile.ts";
import { SourceButton, Sources } from "./Sources.tsx";

const meanings: Record<Graph["id"], string> = {
  idle: "A frame is as wide as the time that the GPU waited for it, or copied data for it.",
  busy: "A frame is as wide as the time that the GPU worked meanwhile. With a trace, that time goes to the stack that launched the kernels.",
  startup: "A frame is as wide as the time that it took before the work began, or after it ended.",
};
const shortLabels: Record<Graph["id"], string> = { idle: "GPU idle", busy: "GPU busy", startup: "Start-up" };

interface Props {
  profile: Profile | null | undefined;
  /** The time that it is of, in words. */
  period: string;
  loading?: boolean;
}

export function FlameCard({ profile, period, loading }: Props) {
  const [picked, pick] = useState<Graph["id"]>();
  const [brief, setBrief] = useState(true);
  const graphs = profile?.graphs.filter(({ seconds }) => seconds > 0) ?? [];
  const graph = graphs.find(({ id }) => id === picked) ?? graphs[0];
  const ground = useMemo(() => graph && treeOf(graph, profile?.frames ?? [], brief), [graph, brief]);
  const actions = graph && (
    <>
      <label class="row note">
        <input type="checkbox" checked={!brief} onChange={() => setBrief(!brief)} />
        Every library frame
      </label>
      <Choice
        label="Time to show"
        options={graphs.map(({ id }) => [id, shortLabels[id]] as const)}
        value={graph.id}
        onChange={pick}
      />
      <SourceButton />
    </>
  );
  return (
    <Sources profile={profile} period={period}>
      <Card title="Flame graph" class={`flame-card ${loading ? "loading" : ""}`} note={period} actions={actions}>
        {graph && ground ? (
          <>
            <FlameGraph key={graph.id} graph={graph} ground={ground} />
            <p class={`footnote ${colours[graph.id]}`}>
              {meanings[graph.id]} Callers are below it. <mark>Your own code</mark> is coloured.
            </p>
          </>
        ) : (
          <Empty>No stacks were recorded for a GPU’s time in this range.</Empty>
        )}
      </Card>
    </Sources>
  );
}
