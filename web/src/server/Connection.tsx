import { Notice, Prose } from "../ui/text.tsx";
import type { Refusal } from "./api.ts";
import type { Connection } from "./useEvents.ts";

export function ConnectionNotice({ status }: { status: Connection["status"] }) {
  if (status === "open") return null;
  return (
    <div class="banner">
      {status === "lost" ? (
        <Notice tone="warning" alert>
          <b>The connection is lost.</b> These are the last readings. The page keeps trying, and resumes by itself:
          check that <code>gpuscope serve</code> still runs, and your tunnel too.
        </Notice>
      ) : (
        <Notice tone="critical" alert>
          <b>The server does not accept this page’s token.</b> It makes a new one whenever it starts. Open the address
          that <code>gpuscope serve</code> printed last.
        </Notice>
      )}
    </div>
  );
}

export function RefusalNotice({ refusal }: { refusal: Pick<Refusal, "error" | "remedy"> | undefined }) {
  if (!refusal) return null;
  return (
    <Notice tone="warning" alert>
      <b>
        <Prose text={refusal.error} />
      </b>{" "}
      <Prose text={refusal.remedy ?? ""} />
    </Notice>
  );
}
