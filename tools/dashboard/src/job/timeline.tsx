import { duration, podName, shortTime } from "../format";
import { Card, Empty, NodeLink, State, toneOf, useFirst } from "../parts/basics";
import type { JobStatus, PodStatus } from "../records";
import { linkWith, type Params } from "../route";
import { useNow } from "../view";
import { type Attempt, attemptId, type JobData, podsOf } from "./job_data";

/** A pod that is restarted all day would otherwise have thousands. */
const MOST_BARS = 60;

/** The parameters that choose a pod's log. */
export function podParams(job: JobStatus, { key }: Attempt): Params {
  return { task: job.spec.array ? key.task : null, pod: podName(key), attempt: null };
}

export function outcomeOf({ state, reason, exitCode }: Attempt | PodStatus): string {
  if (state === "failed" && reason === "NonZeroExit") return `failed with code ${exitCode}`;
  return ["", "None", "Completed", "Started"].includes(reason) ? state : `${state} (${reason})`;
}

/** A long timeline may have pushed it out of sight. */
const showLog = () => document.querySelector("[role=log]")?.scrollIntoView({ block: "nearest" });

interface Scale {
  start: number;
  end: number;
  /** How far an attempt that has no end is known to have lasted. */
  openUntil: (attempt: Attempt) => number;
}

function Bar({ job, attempt, scale }: { job: JobStatus; attempt: Attempt; scale: Scale }) {
  const to = attempt.endedAt ?? scale.openUntil(attempt);
  const from = attempt.placedAt ?? to;
  const share = (ms: number) =>
    `${(100 * Math.max(ms, 0)) / Math.max(scale.end - scale.start, 1)}%`;
  const starting = ((attempt.startedAt ?? to) - from) / Math.max(to - from, 1);
  const label =
    `Attempt ${attempt.key.attempt} of ${podName(attempt.key)}: ${outcomeOf(attempt)}, ` +
    `from ${shortTime(from)} for ${duration(to - from)}${attempt.node && ` on ${attempt.node}`}`;
  return (
    <a
      class={`attempt ${toneOf(attempt.state)}`}
      href={linkWith({ ...podParams(job, attempt), attempt: attempt.key.attempt })}
      style={{ left: `min(${share(from - scale.start)}, 100% - 5px)`, width: share(to - from) }}
      title={label}
      onClick={showLog}
      aria-label={label}
    >
      <span class="starting" style={{ width: `${100 * Math.max(starting, 0)}%` }} />
      <span class="number">{attempt.key.attempt}</span>
    </a>
  );
}

export function Timeline({ data: { job, task, attempts, events } }: { data: JobData }) {
  const now = useNow();
  const own = attempts.filter(({ key }) => task === null || !job.spec.array || key.task === task);
  const [pods, more] = useFirst(podsOf(job, own), 12);
  const start = Date.parse(job.submittedAt);
  const lastEvent = Date.parse(events.list.at(-1)?.time ?? job.submittedAt);
  const end = job.endedAt ? Date.parse(job.endedAt) : Math.max(now, lastEvent);
  const current = new Set(job.pods.map(attemptId));
  const outdated = ({ key, endedAt }: Attempt) =>
    events.gap === "capped" && endedAt === null && !current.has(attemptId(key));
  const scale = {
    start,
    end,
    openUntil: (attempt: Attempt) => (outdated(attempt) ? lastEvent : end),
  };

  return (
    <Card title="Pods and attempts">
      {events.gap && (
        <p class="remark">
          {events.gap === "pruned"
            ? "Any earlier attempts have been pruned."
            : `This job has too many events to draw. Of those after ${shortTime(lastEvent)}, only the latest attempts${job.tasks ? " of a chosen task" : ""} are shown.`}
        </p>
      )}
      {pods.length === 0 ? (
        <Empty title="No pod has been placed">The reason is above.</Empty>
      ) : (
        <div class="scrolls">
          <table class="timeline" aria-label="Pods">
            <thead>
              <tr>
                <th scope="col">Pod</th>
                <th scope="col">State</th>
                <th scope="col">Node</th>
                <th scope="col">
                  <div class="spread">
                    <span>{shortTime(start)}</span>
                    <span>{duration(end - start)}</span>
                    <span>{shortTime(end)}</span>
                  </div>
                </th>
              </tr>
            </thead>
            <tbody>
              {pods.map(({ label, attempts: all }) => {
                const last = all.at(-1);
                return (
                  last && (
                    <tr key={label}>
                      <th scope="row">
                        <a href={linkWith(podParams(job, last))} data-row onClick={showLog}>
                          {label}
                        </a>
                      </th>
                      <td title={outcomeOf(last)}>
                        <State state={outdated(last) ? "unknown" : last.state} />
                      </td>
                      <td>
                        <NodeLink name={last.node} />
                        {last.gpus.length > 0 && (
                          <span class="quiet"> GPU {last.gpus.join(",")}</span>
                        )}
                      </td>
                      <td>
                        <div class="track">
                          {all.slice(-MOST_BARS).map((attempt) => (
                            <Bar
                              key={attempt.key.attempt}
                              job={job}
                              attempt={attempt}
                              scale={scale}
                            />
                          ))}
                        </div>
                      </td>
                    </tr>
                  )
                );
              })}
            </tbody>
          </table>
        </div>
      )}
      {more}
    </Card>
  );
}
