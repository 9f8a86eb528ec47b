import { useEffect, useState } from "preact/hooks";
import { FleetPage } from "../fleet/FleetPage.tsx";
import { BackLink } from "../fleet/PartOfFleet.tsx";
import { HostsPage } from "../hosts/HostsPage.tsx";
import { type Meta, MetaContext } from "../model/meta.ts";
import { part } from "../server/api.ts";
import { ConnectionNotice, RefusalNotice } from "../server/Connection.tsx";
import { useDocument } from "../server/useDocument.ts";
import { Button } from "../ui/controls.tsx";
import { TopBar } from "../ui/layout.tsx";
import { Notice } from "../ui/text.tsx";
import { LivePage } from "./LivePage.tsx";
import { RecordingPage } from "./RecordingPage.tsx";

const retryMs = 2000;

/** Asks the server what it serves, and starts afresh if another takes its place. */
export function ServedPage() {
  const [tries, setTries] = useState(0);
  const first = useDocument<Meta>("meta", {}, tries);
  const [successor, setSuccessor] = useState<{ meta: Meta; told: boolean }>();
  // Only gpuscope itself gives a remedy. A proxy whose server is away says 502 without one.
  const isFinal = first.refusal?.status === 403 || Boolean(part && first.refusal?.remedy);
  useEffect(() => {
    if (!first.refusal || isFinal) return;
    const timer = setTimeout(() => setTries(tries + 1), retryMs);
    return () => clearTimeout(timer);
  }, [first.refusal]);

  const meta = successor?.meta ?? first.document;
  if (!meta) {
    return (
      <>
        <TopBar title="Connecting">{part && <BackLink label="Back" />}</TopBar>
        {isFinal ? (
          <main class="sheet stack">
            <RefusalNotice refusal={first.refusal} />
          </main>
        ) : (
          first.refusal && <ConnectionNotice status="lost" />
        )}
      </>
    );
  }
  const Page = { live: LivePage, recording: RecordingPage, fleet: FleetPage, hosts: HostsPage }[meta.mode];
  return (
    <MetaContext.Provider value={meta}>
      <Page
        key={`${meta.name} ${meta.start_unix_seconds ?? ""}`}
        onReplaced={(next) => setSuccessor({ meta: next, told: false })}
      />
      {successor && !successor.told && (
        <div class="toast">
          <Notice tone="info" alert>
            <b>{meta.mode === "recording" ? "Another recording is served now," : "The server was restarted,"}</b> so the
            page has started again.{" "}
            <Button kind="link" onClick={() => setSuccessor({ meta, told: true })}>
              Dismiss
            </Button>
          </Notice>
        </div>
      )}
    </MetaContext.Provider>
  );
}
