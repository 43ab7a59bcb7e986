import { printable, sentence } from "../format";
import { Ago, JobLink, Message, Missing, State, toneOf, useTitle } from "../parts/basics";
import { nextEvent, useQuery } from "../query";
import type { Explanation, PodStatus } from "../records";
import { linkTo, useRoute, wholeNumber } from "../route";
import { useView } from "../view";
import { Actions } from "./actions";
import { Conditions, Details } from "./details";
import { Endpoints } from "./endpoints";
import { Events } from "./events";
import { Insight } from "./insight";
import { type JobData, loadJob } from "./job_data";
import { Logs } from "./logs";
import { visibleLine } from "./log_text";
import { Tasks } from "./tasks";
import { outcomeOf, Timeline } from "./timeline";
import { Usage } from "./usage";

/** Links the jobs that it names. */
function Sentence({ text }: { text: string }) {
  return (
    <>
      {text
        .split(/(?<=\b[Jj]ob )(\d+)\b/)
        .map((part, i) =>
          i % 2 === 1 ? <JobLink key={i} id={Number(part)} /> : <Message key={i} text={part} />,
        )}
    </>
  );
}

function Failure({ why, pod, isArray }: { why: Explanation; pod: PodStatus; isArray: boolean }) {
  const title = `Last failure: ${isArray ? `task ${pod.task}, ` : ""}${pod.name}, attempt ${pod.attempt}, ${outcomeOf(pod)}${pod.node && ` on ${pod.node}`}`;
  if (why.lastLines.length === 0) return <p>{title}</p>;
  return (
    <details open={why.state === "failed" || why.reason === "Backoff"}>
      <summary>{title}</summary>
      <pre>{why.lastLines.map(visibleLine).join("\n")}</pre>
    </details>
  );
}

function Why({ why, isArray }: { why: Explanation; isArray: boolean }) {
  return (
    <section class={`why ${toneOf(why.state)}`} aria-label="Why">
      <p>
        <strong>{why.reason}</strong> <Sentence text={sentence(why.message)} />
      </p>
      {why.details.length > 0 && (
        <ul>
          {why.details.map((detail, i) => (
            <li key={i}>
              <Sentence text={detail} />
            </li>
          ))}
        </ul>
      )}
      {why.failure && <Failure why={why} pod={why.failure} isArray={isArray} />}
      {why.hint && (
        <p class="quiet">
          <Message text={why.hint} />
        </p>
      )}
    </section>
  );
}

export function JobPage({ id }: { id: number }) {
  const { params } = useRoute();
  const { present, at } = useView();
  const task = wholeNumber(params.get("task"));
  const query = useQuery(
    [id, task],
    (ask, previous?: JobData) => loadJob(ask, { job: id, task, present }, previous),
    // Why a job waits changes with other jobs' events too.
    (ask, { job, position }) =>
      nextEvent(ask, position, ["queued", "unapproved"].includes(job.state) ? undefined : id),
  );
  const { data } = query;
  useTitle(data ? `${id} ${printable(data.job.name)} · ${data.job.state}` : `Job ${id}`);

  if (!data) {
    return (
      <Missing query={query}>
        {at !== null && "Try another moment. "}
        {task !== null && <JobLink id={id}>See the whole job.</JobLink>}{" "}
        <a href={linkTo("/jobs")}>See all jobs.</a>
      </Missing>
    );
  }
  const { job } = data;
  // The data is the present's until the past's has arrived.
  const allowed = present ? data.allowed : null;
  const readable = allowed?.actions.includes("read") ?? false;
  return (
    <article aria-busy={query.loading}>
      <div class="page-head">
        <div class="job-title">
          <h1>
            <span class="quiet">{job.id}</span> {printable(job.name)}
          </h1>
          <State state={job.state} />
          <p class="quiet">
            by <a href={linkTo("/jobs", { owner: job.owner })}>{job.owner}</a> in{" "}
            <a href={linkTo("/jobs", { queue: job.queue })}>{job.queue}</a>,{" "}
            <Ago time={job.submittedAt} />
          </p>
        </div>
        {allowed && <Actions job={job} allowed={allowed} />}
      </div>
      <Why why={data.why} isArray={job.spec.array !== null} />
      <div class="columns">
        <div>
          {job.tasks && <Tasks job={job} counts={job.tasks} chosen={task} />}
          <Timeline data={data} />
          <Logs data={data} readable={readable} />
          <Events data={data} />
        </div>
        <div>
          {job.endpoints.length > 0 && <Endpoints job={job} task={data.task} readable={readable} />}
          {job.endedAt === null && <Usage data={data} />}
          {readable && <Insight data={data} />}
          <Details job={job} why={data.why} />
          {job.conditions.length > 0 && <Conditions job={job} />}
        </div>
      </div>
    </article>
  );
}
