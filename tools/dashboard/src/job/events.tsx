import { bytes, counted, dateTime, duration, podName, printable, shortTime } from "../format";
import { Card, useFirst } from "../parts/basics";
import type { LogEvent, Placement } from "../records";
import { stepForward } from "../time_travel";
import { type JobData, MOST_EVENTS } from "./job_data";

const PODS_NAMED = 4;

function placements(pods: Placement[]): string {
  const named = pods
    .slice(0, PODS_NAMED)
    .map((pod) => podName(pod) + (pod.node === "*" ? "" : ` on ${pod.node}`));
  return (
    named.join(", ") + (pods.length > PODS_NAMED ? ` and ${pods.length - PODS_NAMED} more` : "")
  );
}

function particulars(event: LogEvent): (string | false | null | undefined)[] {
  switch (event.type) {
    case "JobSubmitted":
      return [`by ${event.owner} to queue ${event.spec.queue}`];
    case "DependencyFinished":
      return [`job ${event.dependency}`];
    case "PriorityChanged":
      return [`to ${event.priority}`];
    case "JobScaled":
      return [`${event.role} to ${counted(event.replicas, "pod")}`];
    case "JobUpdated":
      return [
        `queue ${event.queue}`,
        event.timeLimit !== null && `time limit ${duration(event.timeLimit * 1000)}`,
      ];
    case "JobEnded":
      return [event.state, event.reason, event.exitCode !== null && `exit code ${event.exitCode}`];
    case "GangPlaced":
      return [`attempt ${event.attempt}`, placements(event.pods)];
    case "RoomReserved":
      return [placements(event.pods)];
    case "AttemptBound":
      return [`on ${event.node}`];
    case "AttemptWaiting":
      return [event.reason || "goes on", event.message];
    case "AttemptEnded": {
      const code = event.exit?.code ?? null;
      return [event.state, event.reason, code !== null && `exit code ${code}`, event.exit?.message];
    }
    case "GangStopping":
      return [event.reason, event.forJob !== null && `for job ${event.forJob}`];
    case "GangRequeued":
      return [
        event.reason,
        event.charged ? "spends a retry" : "spends no retry",
        event.backoff >= 1 && `waits ${duration(event.backoff * 1000)}`,
      ];
    case "GangEnded":
      return [event.outcome];
    case "GangStalled":
      return [event.stalled ? "silent" : "writes again"];
    case "EndpointAdded":
      return [event.name || event.kind];
    case "EndpointChanged":
      return [`${event.name} of ${podName(event)}`, event.state, event.message];
    case "InsightStored":
      return [bytes(event.bytes)];
    default:
      return ["reason" in event && event.reason];
  }
}

function describe(event: LogEvent, isArray: boolean): string {
  const parts = [
    isArray && "task" in event && `task ${event.task}`,
    "attempt" in event && "role" in event && `${podName(event)} attempt ${event.attempt}`,
    ...particulars(event),
    "by" in event && event.by && `by ${event.by}`,
  ];
  return printable(parts.filter(Boolean).join(", "));
}

export function Events({ data: { job, events, task } }: { data: JobData }) {
  const own = events.list.filter(
    (event) => task === null || !("task" in event) || event.task === task,
  );
  const [shown, more] = useFirst(own.reverse(), 10);
  return (
    <Card
      title="Events"
      tools={<span class="quiet">Newest first. A time takes you to that moment.</span>}
    >
      {events.gap && (
        <p class="remark">
          {events.gap === "pruned" ? (
            `Its ${events.list.length > 0 ? "first " : ""}events have been pruned.`
          ) : (
            <>
              Only about the first {counted(MOST_EVENTS, "event")} are read.{" "}
              <code>rota events {job.id}</code> prints them all.
            </>
          )}
        </p>
      )}
      <ol class="events">
        {shown.map((event) => (
          <li key={event.position}>
            <button
              class="link"
              title={`Go to ${dateTime(event.time)}`}
              onClick={() => void stepForward(event.position - 1)}
            >
              {shortTime(event.time)}
            </button>
            <span>{event.type}</span>
            <span class="quiet">{describe(event, job.tasks !== null)}</span>
          </li>
        ))}
      </ol>
      {more}
    </Card>
  );
}
