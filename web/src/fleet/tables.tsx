import {
  type Account,
  dayAndTime,
  type Fleet,
  type FleetEvent,
  hours,
  type Job,
  type State,
  sum,
  type Trouble,
  type User,
} from "../model/fleet.ts";
import { duration, percent, tidy } from "../model/format.ts";
import { Card, Empty } from "../ui/layout.tsx";
import { type Column, numeric, Table } from "../ui/Table.tsx";
import { Name } from "../ui/text.tsx";
import { fills, Open, StateBadge } from "./parts.tsx";

const userCell = ({ user }: { user: string | null }) => user !== null && <Name text={user} />;

export function TroublesCard({ fleet, troubles }: { fleet: Fleet; troubles: Trouble[] }) {
  const lasted = ({ since_unix_seconds: since }: Trouble) =>
    (since <= fleet.from_unix_seconds ? "≥ " : "") + duration(fleet.now_unix_seconds - since);
  const columns: Column<Trouble>[] = [
    {
      title: "GPU-hours",
      help: "Wasted since it began. Of a host that does not report, the time not seen",
      kind: "number",
      cell: (row) => <b class={row.state === "silent" ? "faint" : undefined}>{hours(row.gpu_hours)}</b>,
    },
    { title: "State", cell: (row) => <StateBadge fleet={fleet} state={row.state} /> },
    { title: "GPUs", kind: "number", minor: true, cell: (row) => row.gpus.length },
    { title: "For", kind: "number", minor: true, cell: lasted },
    { title: "User", value: (row) => row.user, cell: userCell },
    { title: "Job", value: (row) => row.job, cell: (row) => <Open job={row.job} /> },
    {
      title: "Where",
      kind: "name",
      cell: (row) => (
        <span class="where">
          <Open host={fleet.gpus[row.gpus[0] ?? 0]?.host}>
            <Name text={row.where} />
          </Open>
          {row.cause !== null && (
            <span class="muted">
              <Name text={row.cause} />
            </span>
          )}
        </span>
      ),
    },
  ];
  return (
    <Card title="What costs most now">
      {troubles.length > 0 ? (
        <Table label="What costs most now" columns={columns} rows={troubles} most={10} />
      ) : (
        <Empty>
          {fleet.troubles.length > 0
            ? "None matches the filter."
            : "No GPU is held but idle, stalled, throttled or lost."}
        </Empty>
      )}
    </Card>
  );
}

const wasteful: State[] = ["idle", "stalled", "throttled"];

/** The bars have one scale, so they show who held most, and what came of it. */
function accountColumns<Row extends Account>(rows: Row[]): Column<Row>[] {
  const most = rows.reduce((peak, row) => Math.max(peak, row.held_gpu_hours), 1e-9);
  const spent = (title: string, state: State) => ({
    ...numeric<Row>(title, (row) => row.gpu_hours[state], hours),
    minor: true,
  });
  return [
    {
      ...numeric<Row>("Wasted", (row) => row.wasted_gpu_hours, hours),
      cell: (row) => <b>{hours(row.wasted_gpu_hours)}</b>,
    },
    numeric("Held", (row) => row.held_gpu_hours, hours),
    {
      title: "",
      minor: true,
      cell: (row) => (
        <span class="hours-bar" aria-hidden="true">
          {[...wasteful, "working" as const, "unknown" as const].map((state) => (
            <span
              key={state}
              class={`fill ${fills[state]}`}
              style={{ width: `${(100 * (row.gpu_hours[state] ?? 0)) / most}%` }}
            />
          ))}
        </span>
      ),
    },
    spent("Idle", "idle"),
    spent("Stalled", "stalled"),
    spent("Throttled", "throttled"),
    numeric("Util", (row) => row.utilization_percent, percent, "Mean utilisation of the GPUs while they were held"),
    { ...numeric<Row>("SM", (row) => row.sm_active_percent, percent, "Mean SM activity meanwhile"), minor: true },
    { ...numeric<Row>("GPUs now", (row) => sum(row.gpus_now) || null, String), minor: true },
  ];
}

export function UsersCard({ users, onPick }: { users: User[]; onPick: (user: string) => void }) {
  if (users.length === 0) return null;
  const name = ({ user }: User) =>
    user === null ? (
      <span class="faint" title="The exporter did not say whose these were">
        unknown
      </span>
    ) : (
      <button type="button" class="opens" title="Show only this user’s" onClick={() => onPick(user)}>
        <Name text={user} />
      </button>
    );
  const columns: Column<User>[] = [
    { title: "User", kind: "name", value: (row) => row.user ?? "", cell: name },
    ...accountColumns(users),
  ];
  return (
    <Card title="GPU-hours by user">
      <Table label="GPU-hours by user" columns={columns} rows={users} sortable most={8} />
    </Card>
  );
}

export function JobsCard({ jobs, leftOut = 0 }: { jobs: Job[]; leftOut?: number }) {
  if (jobs.length === 0) return null;
  const columns: Column<Job>[] = [
    { title: "Job", value: (row) => row.job, cell: (row) => <Open job={row.job} /> },
    { title: "User", value: (row) => row.user, cell: userCell },
    { title: "Where", kind: "name", minor: true, cell: (row) => <Name text={row.where} /> },
    ...accountColumns(jobs),
  ];
  return (
    <Card title="GPU-hours by job" note={leftOut > 0 && `without the ${leftOut} that wasted least`}>
      <Table label="GPU-hours by job" columns={columns} rows={jobs} sortable most={8} />
    </Card>
  );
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
