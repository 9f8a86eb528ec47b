import { useState } from "preact/hooks";
import type { Document } from "../document/blocks.ts";
import { SectionView } from "../document/Sheet.tsx";
import { FilterContext, UntilContext } from "../fleet/parts.tsx";
import { useMeta } from "../model/meta.ts";
import { ConnectionNotice, RefusalNotice } from "../server/Connection.tsx";
import { useDocument, useTurns } from "../server/useDocument.ts";
import { Choice, Search } from "../ui/controls.tsx";
import { Empty, TopBar } from "../ui/layout.tsx";

const views = [
  [false, "Hosts"],
  [true, "Each GPU"],
] as const;

/** `serve --hosts`. */
export function HostsPage() {
  const meta = useMeta();
  const [filter, setFilter] = useState("");
  const [withGpus, setWithGpus] = useState<boolean>();
  const turn = useTurns(1000 * Math.min(Math.max(meta.interval_seconds, 2), 10));
  const { document, refusal } = useDocument<Document & { with_gpus: boolean }>(
    "hosts",
    { document: 1, filter, gpus: withGpus === undefined ? undefined : Number(withGpus) },
    turn,
  );
  const cut = refusal?.status === 0 || refusal?.status === 403;
  return (
    <>
      <TopBar name={meta.name} note="over SSH">
        <span class={`status row ${refusal ? "off" : "good"}`} role="status">
          {refusal ? "Offline" : "Live"}
        </span>
      </TopBar>
      {cut && <ConnectionNotice status={refusal.status === 403 ? "refused" : "lost"} />}
      <main class="sheet stack fleet lab">
        <div class="heading stack">
          <h1>{document?.title.text ?? meta.name}</h1>
          <div class="byline row">
            <Choice label="Rows" options={views} value={withGpus ?? document?.with_gpus} onChange={setWithGpus} />
            <Search
              label="Filter by host, GPU model, state, user or command"
              placeholder="Host, user, or “free”"
              value={filter}
              onInput={setFilter}
            />
          </div>
        </div>
        {!cut && <RefusalNotice refusal={refusal} />}
        <UntilContext.Provider value={undefined}>
          <FilterContext.Provider value={setFilter}>
            {document?.sections.map((section) => (
              <SectionView key={section.title} section={section} />
            ))}
          </FilterContext.Provider>
        </UntilContext.Provider>
        {document?.sections.length === 0 && <Empty>Nothing matches.</Empty>}
      </main>
    </>
  );
}
