import {
  type ByState,
  dayAndTime,
  type Fleet,
  type FleetGpu,
  type Holder,
  type Host,
  hours,
  type State,
  sum,
} from "../model/fleet.ts";
import { bytes, joined, percent, shortName, tidy } from "../model/format.ts";
import { Card, Empty } from "../ui/layout.tsx";
import { Shares } from "../ui/Shares.tsx";
import { Name } from "../ui/text.tsx";
import { fills, labelOf, Open } from "./parts.tsx";

/** Waste lies on the baseline, where its height is easiest to follow. */
const stacking: State[] = ["lost", "stalled", "throttled", "idle", "working", "unknown", "silent", "free"];

export const sharesOf = (fleet: Fleet, values: ByState, format: (value: number) => string) =>
  fleet.states.flatMap(({ id, label, help }) => {
    const value = values[id];
    return value ? { label, help, value, text: format(value), fill: fills[id] } : [];
  });

export function StatesOverTime({ fleet }: { fleet: Fleet }) {
  const { timeline, from_unix_seconds: from, to_unix_seconds: to } = fleet;
  const most = timeline.reduce((peak, { gpus }) => Math.max(peak, sum(gpus)), 1);
  return (
    <figure class="states-over-time" role="img" aria-label="The number of GPUs in each state, over time">
      <span class="note">{Math.round(most)} GPUs</span>
      <div class="periods">
        {timeline.map(({ unix_seconds: end, gpus }, index) => {
          const present = stacking.filter((state) => gpus[state]);
          const counts = present.map((state) => `${labelOf(fleet, state)}: ${Number(gpus[state]?.toFixed(1))}`);
          return (
            <div
              key={index}
              style={{ flexGrow: end - (timeline[index - 1]?.unix_seconds ?? from) }}
              title={[dayAndTime(end), ...counts.toReversed()].join("\n")}
            >
              {present.map((state) => (
                <span
                  key={state}
                  class={`fill ${fills[state]}`}
                  style={{ height: `${(100 * (gpus[state] ?? 0)) / most}%` }}
                />
              ))}
            </div>
          );
        })}
      </div>
      <figcaption class="note">
        {[from, (from + to) / 2, to].map((time) => (
          <span key={time}>{dayAndTime(time)}</span>
        ))}
      </figcaption>
    </figure>
  );
}

function holderText({ user, job, pod, namespace, container }: Holder): string {
  const named = (kind: string, name: string | null) => name && `${kind} ${tidy(name, 60)}`;
  // Without a Slurm job, `job` repeats the pod or the container.
  const own = pod ?? container;
  const repeats = own !== null && `/${job}`.endsWith(`/${own}`);
  return joined(
    user && tidy(user, 60),
    !repeats && named("job", job),
    named("namespace", namespace),
    named("pod", pod),
    named("container", container),
  );
}

function gpuText(fleet: Fleet, { index, name, state, holders, metrics }: FleetGpu): string {
  const { utilization_percent: busy, memory_used_bytes: used, memory_total_bytes: total } = metrics;
  return [
    joined(`GPU ${index}`, tidy(shortName(name), 60), labelOf(fleet, state)),
    joined(busy != null && `${percent(busy)} busy`, used != null && `${bytes(used)} of ${bytes(total)}`),
    ...holders.map(holderText),
  ]
    .filter(Boolean)
    .join("\n");
}

export function HostsCard({ fleet, hosts }: { fleet: Fleet; hosts: Host[] }) {
  const legend = sharesOf(fleet, fleet.total.gpus_now, String);
  return (
    <Card title="Hosts" class="long" note="each GPU as it is now, and the GPU-hours wasted">
      <Shares label="GPUs now" shares={legend} scale={0} />
      {hosts.length === 0 && <Empty>None matches the filter.</Empty>}
      <ul class="hosts">
        {hosts.map(({ host, gpus, wasted_gpu_hours: wasted }) => (
          <li key={host}>
            <Open host={host} class="host">
              <Name text={host} />
              <span class="faint">{wasted >= 0.0005 && hours(wasted)}</span>
              <span class="cards">
                {gpus.map((place) => {
                  const gpu = fleet.gpus[place];
                  if (!gpu?.state) return null;
                  const text = gpuText(fleet, gpu);
                  return (
                    <span key={place} class={`fill ${fills[gpu.state]}`} role="img" aria-label={text} title={text} />
                  );
                })}
              </span>
            </Open>
          </li>
        ))}
      </ul>
    </Card>
  );
}
