// All that the page of one job is drawn from.

import type { Ask } from "../api";
import { podName } from "../format";
import type { AllowedReply, AttemptKey, Explanation, JobStatus, LogEvent } from "../records";

/** A large array has millions. */
export const MOST_EVENTS = 5000;

export interface Attempt {
  key: AttemptKey;
  node: string;
  gpus: number[];
  state: string;
  reason: string;
  exitCode: number | null;
  outputCut: boolean;
  /** In ms. What has not happened, or is not known, is null. */
  placedAt: number | null;
  startedAt: number | null;
  endedAt: number | null;
}

interface Events {
  list: LogEvent[];
  /** The log has been read up to here. */
  position: number;
  /** Why some are missing. */
  gap: "pruned" | "capped" | null;
}

export interface JobData {
  job: JobStatus;
  /** The task that was asked for. */
  task: number | null;
  position: number;
  why: Explanation;
  /** Null unless it is the present. */
  allowed: AllowedReply | null;
  events: Events;
  /** In the order in which they were placed. */
  attempts: Attempt[];
}

async function readEvents(ask: Ask, job: number, upTo: number, known?: Events): Promise<Events> {
  // A controller that was restored from a backup has a shorter log.
  let events = known && known.position <= upTo ? known : { list: [], position: 0, gap: null };
  while (events.position < upTo && events.gap !== "capped") {
    const page = await ask("watch", { job, after: events.position });
    // Every job has had an event.
    if (page.events.length === 0)
      return events.list.length > 0 ? events : { ...events, gap: "pruned" };
    const list = [...events.list, ...page.events];
    const pruned = list[0]?.type === "JobSubmitted" ? null : "pruned";
    events = { list, position: page.position, gap: list.length >= MOST_EVENTS ? "capped" : pruned };
  }
  return events;
}

export function attemptId(key: Omit<AttemptKey, "epoch" | "job">): string {
  return `${key.task}/${podName(key)}/${key.attempt}`;
}

const msOf = (time: string | null | undefined) => (time ? Date.parse(time) : null);

function attemptsOf(job: JobStatus, events: LogEvent[]): Attempt[] {
  const attempts = new Map<string, Attempt>();
  const change = (key: Parameters<typeof attemptId>[0], changes: Partial<Attempt>) =>
    Object.assign(attempts.get(attemptId(key)) ?? {}, changes);

  for (const event of events) {
    if (event.type === "GangPlaced") {
      const { epoch, task, attempt } = event;
      for (const { role, index, node, gpus } of event.pods) {
        const key = { epoch, job: job.id, task, role, index, attempt };
        attempts.set(attemptId(key), {
          ...{ key, node, gpus, state: "starting", reason: "", exitCode: null, outputCut: false },
          ...{ placedAt: msOf(event.time), startedAt: null, endedAt: null },
        });
      }
    } else if (event.type === "AttemptBound") {
      change(event, { node: event.node });
    } else if (event.type === "AttemptStarted") {
      change(event, { state: "running", startedAt: msOf(event.startedAt) });
    } else if (event.type === "AttemptEnded") {
      const { state, reason, exit } = event;
      const endedAt = msOf(exit?.endedAt ?? event.time);
      change(event, {
        state,
        reason,
        endedAt,
        exitCode: exit?.code ?? null,
        outputCut: exit?.outputCut,
      });
    }
  }

  // The latest attempts are known even where their events are not.
  for (const pod of job.pods.filter(({ attempt }) => attempt > 0)) {
    const { epoch, task, role, index, attempt, node, gpus, state, reason, exitCode, outputCut } =
      pod;
    const known = attempts.get(attemptId(pod));
    attempts.set(attemptId(pod), {
      key: { epoch, job: job.id, task, role, index, attempt },
      ...{ node, gpus, state, reason, exitCode, outputCut },
      placedAt: known?.placedAt ?? msOf(pod.startedAt),
      startedAt: msOf(pod.startedAt),
      endedAt: msOf(pod.endedAt) ?? known?.endedAt ?? null,
    });
  }
  return [...attempts.values()];
}

export async function loadJob(
  ask: Ask,
  request: { job: number; task: number | null; present: boolean },
  previous?: JobData,
): Promise<JobData> {
  const which = { job: request.job, task: request.task ?? undefined };
  const { job, position } = await ask("show", which);
  const [why, allowed, events] = await Promise.all([
    ask("why", which),
    request.present ? ask("allowed", { job: job.id }) : null,
    readEvents(ask, job.id, position, previous?.events),
  ]);
  const attempts = attemptsOf(job, events.list);
  return { job, task: request.task, position, why: why.explanation, allowed, events, attempts };
}

/** Groups attempts by pod, in the order of tasks and ranks. */
export function podsOf(
  job: JobStatus,
  attempts: Attempt[],
): { label: string; attempts: Attempt[] }[] {
  const roles = Object.keys(job.spec.roles);
  const sorted = attempts
    .slice()
    .sort(
      ({ key: a }, { key: b }) =>
        a.task - b.task ||
        roles.indexOf(a.role) - roles.indexOf(b.role) ||
        a.index - b.index ||
        a.attempt - b.attempt,
    );
  const alone = new Set(attempts.map(({ key }) => podName(key))).size === 1;
  const pods = new Map<string, Attempt[]>();
  for (const attempt of sorted) {
    const name = podName(attempt.key);
    const label = job.spec.array ? `task ${attempt.key.task}${alone ? "" : ` ${name}`}` : name;
    const own = pods.get(label) ?? [];
    own.push(attempt);
    pods.set(label, own);
  }
  return [...pods].map(([label, own]) => ({ label, attempts: own }));
}
