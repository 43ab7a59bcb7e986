import type { ComponentChildren } from "preact";
import { commandText, dateTime, duration, labelTexts, printable, resourcesText } from "../format";
import { Ago, Card, Elapsed, JobLink } from "../parts/basics";
import type { Explanation, JobStatus } from "../records";

export function Details({ job, why }: { job: JobStatus; why: Explanation }) {
  const { spec } = job;
  const seconds = (count: number | null) => count !== null && duration(count * 1000);
  const facts: Record<string, ComponentChildren> = {
    "Place in queue": why.position,
    "Expected start": why.expectedStart && dateTime(why.expectedStart),
    Submitted: dateTime(job.submittedAt),
    Started: job.startedAt && dateTime(job.startedAt),
    Ended: job.endedAt && dateTime(job.endedAt),
    Elapsed: job.startedAt && <Elapsed from={job.startedAt} to={job.endedAt} />,
    "Exit code": job.exitCode?.toString(),
    Priority: `${job.priority}${spec.preemptible ? ", preemptible" : ""}`,
    Kind: spec.kind !== "batch" && spec.kind,
    Framework: spec.framework,
    Retries:
      spec.retries + job.retriesSpent > 0 && `${job.retriesSpent} spent, ${spec.retries} allowed`,
    "Time limit": seconds(spec.timeLimit),
    Deadline: seconds(spec.deadline),
    After:
      spec.after.length > 0 &&
      spec.after.slice(0, 20).map((id) => (
        <span key={id}>
          <JobLink id={id} />{" "}
        </span>
      )),
    "Only on": labelTexts(spec.nodeSelector).join(", "),
    Directory: job.directory && <code>{printable(job.directory)}</code>,
  };
  return (
    <Card title="Details">
      <dl class="facts padded">
        {Object.entries(facts)
          .filter(([, value]) => value)
          .map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
      </dl>
      {Object.entries(spec.roles).map(([name, role]) => (
        <div key={name} class="item">
          <p class="spread">
            <span>
              <strong>{name}</strong>&nbsp;×&nbsp;{role.replicas}
            </span>
            <span class="quiet">
              {[
                role.resources && resourcesText(role.resources),
                role.gpuType,
                role.image,
                role.daemon && "daemon",
              ]
                .filter(Boolean)
                .join(" · ")}
            </span>
          </p>
          {role.command.length > 0 && <pre>{commandText(role.command)}</pre>}
        </div>
      ))}
    </Card>
  );
}

export function Conditions({ job }: { job: JobStatus }) {
  return (
    <Card title="Conditions">
      <dl class="facts padded">
        {job.conditions.map(({ type, status, reason, message, time }) => (
          <div key={type} title={printable(message)}>
            <dt>{type}</dt>
            <dd class={status ? undefined : "quiet"}>
              {status ? <strong>yes</strong> : "no"}
              {reason && reason !== "None" && (
                <span class="quiet">
                  {" · "}
                  {reason} · <Ago time={time} />
                </span>
              )}
            </dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}
