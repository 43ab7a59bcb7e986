import { amount, counted, labelTexts, number, resourcesText } from "../format";
import { Card, Empty, Missing, Table, toneOf, useFirst, useTitle } from "../parts/basics";
import { Meter } from "../parts/meter";
import { nextEvent, useQuery } from "../query";
import type { Demand, QueueStatus, UsageStatus } from "../records";
import { linkTo } from "../route";
import { useView } from "../view";

function rulesOf(queue: QueueStatus): string {
  const rules = [
    queue.closed && "closed to new jobs",
    queue.members.length > 0 ? `for ${queue.members.join(", ")}` : "for everyone",
    queue.admins.length > 0 && `managed by ${queue.admins.join(", ")}`,
    queue.gpusPerUser !== null && `approval past ${counted(queue.gpusPerUser, "GPU")} a user`,
    queue.gpuType && `on ${queue.gpuType}`,
  ];
  return rules.filter(Boolean).join(" · ");
}

function QueueCard({ queue }: { queue: QueueStatus }) {
  const resources = new Set([
    "gpu",
    "cpu",
    "memory",
    ...Object.keys({ ...queue.quota, ...queue.used }),
  ]);
  return (
    <section class="card node" aria-label={`Queue ${queue.name}`}>
      <header>
        <h2>
          <a href={linkTo("/jobs", { queue: queue.name })} data-row>
            {queue.name}
          </a>
        </h2>
        <span class="quiet gap">{rulesOf(queue)}</span>
        <span class="legend">
          {(["running", "queued", "unapproved"] as const).map((state) => (
            <a key={state} href={linkTo("/jobs", { queue: queue.name, state })}>
              <span class={`dot ${toneOf(state)}`} /> {number(queue[state])} {state}
            </a>
          ))}
        </span>
      </header>
      <div class="padded quotas">
        {[...resources].map((resource) => {
          const quota = queue.quota[resource] ?? null;
          const used = queue.used[resource] ?? 0;
          const borrowed = queue.borrowed[resource] ?? 0;
          const notes = [
            quota === null ? "no quota" : used >= quota && "full",
            borrowed > 0 && `${amount(resource, borrowed)} more borrowed`,
          ];
          return (
            <Meter
              key={resource}
              resource={resource}
              total={quota}
              filled={used}
              note={notes.filter(Boolean).join(" · ")}
            />
          );
        })}
      </div>
    </section>
  );
}

function DemandCard({ demand }: { demand: Demand[] }) {
  const [shown, more] = useFirst(demand, 20);
  const counts = ["pending", "infeasible", "overQuota", "calls"] as const;
  return (
    <Card title="Demand" tools={<span class="quiet">Waiting pods, by what each asks for</span>}>
      {demand.length === 0 ? (
        <Empty title="No pod is waiting">When some do, this says what nodes they would need.</Empty>
      ) : (
        <Table
          label="Demand"
          columns={["Each pod", ">Wait for room", ">Fit no node", ">Over quota", ">Python calls"]}
        >
          {shown.map((shape, i) => (
            <tr key={i}>
              <th scope="row">
                {resourcesText(shape.resources)}{" "}
                <span class="quiet">
                  {[shape.gpuType, ...labelTexts(shape.nodeSelector)].join(" ")}
                </span>
              </th>
              {counts.map((count) => (
                <td key={count} class={shape[count] > 0 ? "figure" : "figure quiet"}>
                  {shape[count] > 0 ? number(shape[count]) : "–"}
                </td>
              ))}
            </tr>
          ))}
        </Table>
      )}
      {more}
    </Card>
  );
}

function UsageCard({ usage }: { usage: UsageStatus[] }) {
  const sorted = usage.slice().sort((a, b) => b.gpuHours - a.gpuHours || b.cpuHours - a.cpuHours);
  const [shown, more] = useFirst(sorted, 20);
  return (
    <Card title="Hours booked" tools={<span class="quiet">Since the log began</span>}>
      {usage.length === 0 ? (
        <Empty title="Nothing has run">Each user's hours appear with their first pod.</Empty>
      ) : (
        <Table label="Hours booked" columns={["User", "Queue", ">GPU-hours", ">CPU-hours"]}>
          {shown.map(({ user, queue, gpuHours, cpuHours }) => (
            <tr key={`${user} ${queue}`}>
              <th scope="row">
                <a href={linkTo("/jobs", { owner: user, queue })}>{user}</a>
              </th>
              <td>{queue}</td>
              <td class="figure">{gpuHours.toFixed(2)}</td>
              <td class="figure">{cpuHours.toFixed(2)}</td>
            </tr>
          ))}
        </Table>
      )}
      {more}
    </Card>
  );
}

export function QueuesPage() {
  useTitle("Queues");
  const { present } = useView();
  const query = useQuery(
    [],
    async (ask) => {
      const position = present ? (await ask("status")).position : 0;
      const [{ queues, usage }, { demand }] = await Promise.all([ask("queues"), ask("demand")]);
      return { position, queues, usage, demand };
    },
    (ask, { position }) => nextEvent(ask, position),
  );
  const { data } = query;
  return (
    <>
      <div class="page-head">
        <h1>Queues</h1>
      </div>
      {!data ? (
        <Missing query={query} />
      ) : (
        <div aria-busy={query.loading}>
          {data.queues.map((queue) => (
            <QueueCard key={queue.name} queue={queue} />
          ))}
          <div class="columns even">
            <DemandCard demand={data.demand} />
            <UsageCard usage={data.usage} />
          </div>
        </div>
      )}
    </>
  );
}
