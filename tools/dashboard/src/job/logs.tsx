import { podName } from "../format";
import { Card, Empty, JobLink } from "../parts/basics";
import { Select } from "../parts/filters";
import { setParams, useRoute, wholeNumber } from "../route";
import { useView } from "../view";
import { type Attempt, type JobData, podsOf } from "./job_data";
import { LogView } from "./log_view";
import { outcomeOf, podParams } from "./timeline";

/** The timeline leads to the others. */
const MOST_CHOICES = 1000;

type Pod = ReturnType<typeof podsOf>[number];

/** The one that was asked for, or else the one that failed the job, or else the lead pod. */
function choosePod({ job, why }: JobData, pods: Pod[], asked: string | null): Pod | undefined {
  const find = (test: (key: Attempt["key"]) => boolean) =>
    pods.find(({ attempts }) => attempts.some(({ key }) => test(key)));
  const failure = job.state === "failed" ? why.failure : null;
  return (
    find((key) => podName(key) === asked) ??
    find((key) => podName(key) === failure?.name && key.task === failure.task) ??
    find((key) => !job.spec.roles[key.role]?.daemon) ??
    pods[0]
  );
}

function NoLog({ data: { job }, readable }: { data: JobData; readable: boolean }) {
  if (!useView().present) {
    return (
      <Empty title="Output is not part of the history">
        It is shown only for the present of a running controller.
      </Empty>
    );
  }
  if (!readable) {
    return <Empty title="The output is private">Only {job.owner} and admins can read it.</Empty>;
  }
  if (job.calls) {
    return (
      <Empty title="Its calls run in warm workers">
        Their output is that of <JobLink id={job.calls.pool}>job {job.calls.pool}</JobLink>.
      </Empty>
    );
  }
  return (
    <Empty title="No output">
      {job.endedAt ? "No pod is known to have run." : "It appears here once a pod starts."}
    </Empty>
  );
}

export function Logs({ data, readable }: { data: JobData; readable: boolean }) {
  const { params } = useRoute();
  const { job, task } = data;
  const pods = podsOf(job, data.attempts);
  const ofTask = pods.filter(
    ({ attempts }) => task === null || !job.spec.array || attempts[0]?.key.task === task,
  );
  const pod = choosePod(data, ofTask, params.get("pod"));
  const asked = pod?.attempts.find(({ key }) => key.attempt === wholeNumber(params.get("attempt")));
  const attempt = asked ?? pod?.attempts.at(-1);
  if (!readable || job.calls || !pod || !attempt) {
    return (
      <Card title="Log">
        <NoLog data={data} readable={readable} />
      </Card>
    );
  }

  const choosers = (
    <div class="tools">
      <Select
        label="Pod"
        value={pod.label}
        options={[...new Set([...pods.slice(0, MOST_CHOICES), pod])].map(({ label }) => [
          label,
          label,
        ])}
        onChange={(chosen) => {
          const first = pods.find(({ label }) => label === chosen)?.attempts[0];
          if (first) setParams(podParams(job, first));
        }}
      />
      <Select
        label="Attempt"
        value={asked ? String(asked.key.attempt) : ""}
        options={[
          ["", `Latest attempt (${pod.attempts.at(-1)?.key.attempt})`],
          ...pod.attempts.map((each): [string, string] => [
            String(each.key.attempt),
            `Attempt ${each.key.attempt}: ${outcomeOf(each)}`,
          ]),
        ]}
        onChange={(chosen) => setParams({ ...podParams(job, attempt), attempt: chosen })}
      />
    </div>
  );
  return (
    <Card title="Log" tools={choosers}>
      <LogView attempt={attempt} position={data.position} />
    </Card>
  );
}
