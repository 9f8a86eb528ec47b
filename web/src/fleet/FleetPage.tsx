import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { PrintButton } from "../document/Sheet.tsx";
import { dayAndTime, type Fleet, filterOf, hours, sum } from "../model/fleet.ts";
import { counted, duration, energy, joined, percent, shortName, tidy } from "../model/format.ts";
import { useMeta } from "../model/meta.ts";
import { pageUrl } from "../server/api.ts";
import { ConnectionNotice, RefusalNotice } from "../server/Connection.tsx";
import { useDocument, useTurns } from "../server/useDocument.ts";
import { Choice, Search } from "../ui/controls.tsx";
import { Empty, TopBar } from "../ui/layout.tsx";
import { Shares } from "../ui/Shares.tsx";
import { Facts, Notice, Prose } from "../ui/text.tsx";
import { FilterContext, UntilContext } from "./parts.tsx";
import { HostsCard, sharesOf, StatesOverTime } from "./pictures.tsx";
import { FilteredSection, FleetEventsCard } from "./tables.tsx";

const refreshMs = 10_000;
const ranges = [
  [3600, "1 h"],
  [6 * 3600, "6 h"],
  [86400, "24 h"],
  [7 * 86400, "7 d"],
] as const;

/** "8 × H200". */
function gpusText(gpus: { name: string | null }[]): string {
  const counts = new Map<string, number>();
  for (const { name } of gpus) counts.set(shortName(name), (counts.get(shortName(name)) ?? 0) + 1);
  return [...counts].map(([name, count]) => (count > 1 ? `${count} × ` : "") + tidy(name, 60)).join(", ");
}

function WasteCard({ fleet }: { fleet: Fleet }) {
  const { total } = fleet;
  const seen = sum(total.gpu_hours) - (total.gpu_hours.silent ?? 0);
  return (
    <section class="card stack answer" aria-label="Waste">
      <h2 class="waste">
        {hours(total.wasted_gpu_hours)} of {hours(seen)} GPU-hours were wasted{" "}
        {seen > 0 && <span class="faint">{percent((100 * total.wasted_gpu_hours) / seen)}</span>}
      </h2>
      <Shares label="GPU-hours" shares={sharesOf(fleet, total.gpu_hours, hours)} />
      <StatesOverTime fleet={fleet} />
      <Facts
        kind="figures"
        facts={[
          ["Free now", `${total.gpus_now.free ?? 0} of ${sum(total.gpus_now)}`],
          ["Held", seen > 0 && percent((100 * total.held_gpu_hours) / seen)],
          ["Utilisation while held", total.utilization_percent !== null && percent(total.utilization_percent)],
          ["SM activity while held", total.sm_active_percent !== null && percent(total.sm_active_percent)],
          ["Drawn while idle or stalled", total.wasted_energy_joules !== null && energy(total.wasted_energy_joules)],
        ]}
      />
    </section>
  );
}

/** What costs most first, then who it was, then everything. */
function FleetSheet({ fleet, children }: { fleet: Fleet; children?: ComponentChildren }) {
  const [filter, setFilter] = useState("");
  const { has, holds } = filterOf(filter);
  const hasPods = fleet.namespaces.length > 0;
  const matches = (place: number) => {
    const gpu = fleet.gpus[place];
    return has(gpu?.host, gpu?.name) || gpu?.holders.some(holds);
  };
  const [troubles, ...subtotals] = fleet.sections.map((section) => (
    <FilteredSection key={section.title} section={section} filter={filter} />
  ));
  return (
    <main class="sheet stack fleet">
      <div class="heading stack">
        <h1>
          {counted(fleet.gpus.length, "GPU")} on {counted(fleet.hosts.length, "host")}
        </h1>
        <p class="byline row">
          <span>
            {joined(
              gpusText(fleet.gpus),
              `${dayAndTime(fleet.from_unix_seconds)} to ${dayAndTime(fleet.to_unix_seconds)}`,
              `in steps of ${duration(fleet.step_seconds).replace(".0", "")}`,
            )}
          </span>
          <Search
            label={hasPods ? "Filter by user, namespace, pod, job or host" : "Filter by user, job or host"}
            placeholder={hasPods ? "Pod, user or host" : "User, job or host"}
            value={filter}
            onInput={setFilter}
          />
        </p>
      </div>
      {children}
      {fleet.notes.map((note, index) => (
        <Notice key={index} tone="warning">
          <Prose text={note} />
        </Notice>
      ))}
      {fleet.gpus.length > 0 && (
        <FilterContext.Provider value={setFilter}>
          {troubles}
          {filter.trim() === "" && <WasteCard fleet={fleet} />}
          {subtotals}
          <HostsCard fleet={fleet} hosts={fleet.hosts.filter(({ gpus }) => gpus.some(matches))} />
          <FleetEventsCard fleet={fleet} events={fleet.events.filter(({ gpu }) => matches(gpu))} />
        </FilterContext.Provider>
      )}
    </main>
  );
}

/** `report --prometheus --html`. */
export function FleetFile({ fleet }: { fleet: Fleet }) {
  return (
    <>
      <TopBar name="Fleet" note={fleet.source}>
        <PrintButton />
      </TopBar>
      <FleetSheet fleet={fleet} />
    </>
  );
}

/** `serve --prometheus`. */
export function FleetPage() {
  const { name } = useMeta();
  const [since, setSince] = useState(Number(new URLSearchParams(location.search).get("since")) || undefined);
  const turn = useTurns(refreshMs);
  const choose = (seconds: number) => {
    history.replaceState(null, "", pageUrl({ since: seconds }));
    setSince(seconds);
  };

  const { document: fleet, refusal, loading } = useDocument<Fleet>("fleet", { since, document: 1 }, turn);
  const length = since ?? (fleet && fleet.now_unix_seconds - fleet.from_unix_seconds);
  const cut = refusal?.status === 0 || refusal?.status === 403;
  const problem = !cut && <RefusalNotice refusal={refusal} />;
  return (
    <UntilContext.Provider value={fleet?.now_unix_seconds ?? null}>
      <TopBar name="Fleet" note={name}>
        <span class={`status row roomy ${refusal ? "warning" : loading ? "" : "good"}`} role="status">
          {refusal ? "Not up to date" : loading ? "Loading" : "Live"}
        </span>
        <Choice label="Range" options={ranges} value={length} onChange={choose} />
      </TopBar>
      {cut && <ConnectionNotice status={refusal.status === 403 ? "refused" : "lost"} />}
      {fleet ? (
        <FleetSheet fleet={fleet}>{problem}</FleetSheet>
      ) : (
        <main class="sheet stack">{refusal ? problem : <Empty>Asking Prometheus…</Empty>}</main>
      )}
    </UntilContext.Provider>
  );
}
