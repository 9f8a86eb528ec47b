// What the page of a recording gains when that is a host or a job of a fleet.

import { SectionView } from "../document/Sheet.tsx";
import type { Fleet } from "../model/fleet.ts";
import { pageUrl } from "../server/api.ts";
import { RefusalNotice } from "../server/Connection.tsx";
import { useDocument } from "../server/useDocument.ts";
import { Icon } from "../ui/Icon.tsx";
import { UntilContext } from "./parts.tsx";

export function BackLink({ label }: { label: string }) {
  return (
    <a class="button" href={pageUrl()}>
      <Icon name="left" />
      {label}
    </a>
  );
}

/** Prometheus knows who had the GPUs, but no processes. */
export function Holders() {
  const { document: fleet, refusal } = useDocument<Fleet>("fleet", { document: 1 });
  if (!fleet) return <RefusalNotice refusal={refusal} />;
  return (
    <UntilContext.Provider value={fleet.now_unix_seconds}>
      {fleet.sections.map((section) => (
        <SectionView key={section.title} section={section} />
      ))}
    </UntilContext.Provider>
  );
}
