import { useState } from "preact/hooks";
import { Refused } from "../api";
import { printable, sentence } from "../format";
import { Dialog, textOf } from "../parts/dialog";
import { act } from "../parts/notice";
import type { AllowedReply, JobAction, JobStatus } from "../records";

const AT_ONCE = { approve: "Approved", resume: "Resumed", retry: "Retried", pause: "Paused" };

function control(job: number, action: JobAction, done: string, priority?: number): void {
  act(`${done} job ${job}`, async (ask) => {
    const { results } = await ask("control", { action, jobs: [job], priority });
    const refusal = results[0]?.refusal;
    if (refusal) throw new Refused(refusal.message, refusal.hint);
  });
}

interface FormProps {
  job: JobStatus;
  allowed: AllowedReply;
  onClose: () => void;
}

function PriorityForm({ job, allowed, onClose }: FormProps) {
  return (
    <Dialog
      title={`Priority of job ${job.id}`}
      confirm="Set priority"
      onClose={onClose}
      onConfirm={(fields) =>
        control(
          job.id,
          "setPriority",
          "Changed the priority of",
          Number(textOf(fields, "priority")),
        )
      }
    >
      <label>
        Priority, from 1 to {allowed.highestPriority}
        <input
          name="priority"
          type="number"
          required
          min={1}
          max={allowed.highestPriority}
          defaultValue={job.priority}
        />
      </label>
      <p class="quiet">Higher goes first.</p>
    </Dialog>
  );
}

function ScaleForm({ job, onClose }: FormProps) {
  function scale(fields: FormData) {
    const counts = Object.keys(job.spec.roles).map(
      (role) => [role, Number(textOf(fields, role))] as const,
    );
    act(`Scaled job ${job.id}`, (ask) =>
      ask("scale", { job: job.id, roles: Object.fromEntries(counts) }),
    );
  }
  return (
    <Dialog title={`Scale job ${job.id}`} confirm="Scale" onClose={onClose} onConfirm={scale}>
      {Object.entries(job.spec.roles).map(([role, { replicas }]) => (
        <label key={role}>
          Pods of {role}
          <input name={role} type="number" required min={0} defaultValue={replicas} />
        </label>
      ))}
      <p class="quiet">Going down stops the pods with the highest numbers.</p>
    </Dialog>
  );
}

function KillForm({ job, onClose }: FormProps) {
  return (
    <Dialog
      title={`Kill job ${job.id}?`}
      confirm="Kill job"
      dangerous
      onClose={onClose}
      onConfirm={() => control(job.id, "kill", "Killed")}
    >
      <p>
        The pods of <strong>{printable(job.name)}</strong> get SIG{job.spec.stop.signal}, and
        SIGKILL after {job.spec.stop.grace} s. You can retry the job later.
      </p>
    </Dialog>
  );
}

const FORMS = { scale: ScaleForm, priority: PriorityForm, kill: KillForm };

export function Actions({ job, allowed }: { job: JobStatus; allowed: AllowedReply }) {
  const [open, setOpen] = useState<keyof typeof FORMS | null>(null);
  const offered = <T extends object>(table: T) =>
    Object.keys(table).filter((action) => allowed.actions.includes(action)) as (keyof T & string)[];
  const Form = open && FORMS[open];
  return (
    <div class="tools" role="group" aria-label="Actions">
      {offered(AT_ONCE).map((action) => (
        <button
          key={action}
          class={action === "pause" ? undefined : "solid"}
          onClick={() => control(job.id, action, AT_ONCE[action])}
        >
          {sentence(action)}
        </button>
      ))}
      {offered(FORMS).map((action) => (
        <button
          key={action}
          class={action === "kill" ? "danger" : undefined}
          onClick={() => setOpen(action)}
        >
          {sentence(action)}…
        </button>
      ))}
      {Form && <Form job={job} allowed={allowed} onClose={() => setOpen(null)} />}
    </div>
  );
}
