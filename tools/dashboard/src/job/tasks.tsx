import { number } from "../format";
import { Card, toneOf } from "../parts/basics";
import { textOf } from "../parts/dialog";
import type { JobStatus, TaskCounts } from "../records";
import { linkWith, setParams } from "../route";

const STATES = [
  "finished",
  "failed",
  "killed",
  "running",
  "scheduling",
  "paused",
  "queued",
] as const;

const onTask = (task: string | null) => ({ task, pod: null, attempt: null });

export function Tasks(props: { job: JobStatus; counts: TaskCounts; chosen: number | null }) {
  const { job, counts, chosen } = props;
  const states = STATES.filter((state) => counts[state] > 0);
  const ranges = job.spec.array?.tasks ?? [];
  const chooser = (
    <form
      class="tools"
      onSubmit={(event) => {
        event.preventDefault();
        setParams(onTask(textOf(new FormData(event.currentTarget), "task")));
      }}
    >
      <input
        key={chosen}
        name="task"
        type="number"
        aria-label="Task"
        placeholder="Task"
        min={ranges[0]?.first}
        max={ranges.at(-1)?.last}
        defaultValue={chosen ?? ""}
      />
      <button>Show task</button>
      {chosen !== null && <a href={linkWith(onTask(null))}>All tasks</a>}
    </form>
  );
  return (
    <Card title="Tasks" tools={chooser}>
      <div class="padded tasks">
        <div class="stack" aria-hidden="true">
          {states.map((state) => (
            <span key={state} class={toneOf(state)} style={{ flexGrow: counts[state] }} />
          ))}
        </div>
        <p class="legend">
          <strong>{number(counts.total)} in all</strong>
          {states.map((state) => (
            <span key={state}>
              <span class={`dot ${toneOf(state)}`} /> {number(counts[state])} {state}
            </span>
          ))}
        </p>
        {counts.failedTasks && (
          <p>
            Failed:{" "}
            {counts.failedTasks.split(/(\d+)/).map((part, i) =>
              i % 2 === 0 ? (
                part.replace(",", ", ")
              ) : (
                <a key={i} href={linkWith(onTask(part))} aria-label={`Task ${part}`}>
                  {part}
                </a>
              ),
            )}
          </p>
        )}
      </div>
    </Card>
  );
}
