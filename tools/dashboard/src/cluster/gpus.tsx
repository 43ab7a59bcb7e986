import { number, podName, printable, sum } from "../format";
import type { Holder, NodeStatus } from "../records";
import { linkTo } from "../route";

/** Far apart for jobs with neighbouring ids. */
const hueOf = (job: number) => (job * 137.5 + 90) % 360;

/** Kubernetes books by count, so there the devices are dealt out in turn. */
function holdersByDevice(node: NodeStatus, holders: Holder[]): Holder[][] {
  const dealt = holders.flatMap((holder) =>
    Array<Holder>(Math.ceil(holder.asked.gpu)).fill(holder),
  );
  return node.gpus.map((gpu, i) =>
    node.kubernetes
      ? dealt.slice(i, i + 1)
      : holders.filter(({ gpus }) => gpus.includes(gpu.number)),
  );
}

function Share({ holder, device }: { holder: Holder; device: string }) {
  const share = Math.min(holder.asked.gpu, 1);
  const busy = holder.gpu === null ? null : holder.gpu / Math.ceil(holder.asked.gpu);
  const name = printable(holder.name);
  const label =
    `${share < 1 ? `${number(share)} of ` : ""}${device}: job ${holder.job} ${name}, ${podName(holder)}, of ${holder.owner}` +
    (busy === null
      ? ""
      : `, ${Math.round(100 * busy)}% busy${holder.asked.gpu > 1 ? ", as a mean of its GPUs" : ""}`);
  return (
    <a
      class="share"
      href={linkTo(`/jobs/${holder.job}`)}
      title={label}
      aria-label={label}
      style={{ flexGrow: share, "--hue": hueOf(holder.job) }}
    >
      <strong>{share < 1 ? holder.job : name}</strong>
      <span>{share < 1 ? holder.owner : `${holder.job} · ${holder.owner}`}</span>
      {busy !== null && <span class="busy" style={{ width: `${Math.min(100 * busy, 100)}%` }} />}
    </a>
  );
}

export function Gpus(props: { node: NodeStatus; holders: Holder[]; known: boolean }) {
  const { node, holders, known } = props;
  const byDevice = holdersByDevice(node, holders);
  const ours = node.gpus.length - (node.kubernetes?.heldByOthers.gpu ?? 0);
  return (
    <ul class="gpus" aria-label={`GPUs of ${node.name}`}>
      {node.gpus.map((gpu, i) => {
        const own = byDevice[i] ?? [];
        const device = node.kubernetes ? "GPU" : `GPU ${gpu.number}`;
        const free = 1 - sum(own.map(({ asked }) => Math.min(asked.gpu, 1)));
        return (
          <li key={i}>
            {own.map((holder, k) => (
              <Share key={k} holder={holder} device={device} />
            ))}
            {free > 0.001 && (
              <span class="share free" style={{ flexGrow: free }} title={`${device} ${gpu.type}`}>
                {known && own.length === 0 && (
                  <>
                    <span>{device}</span>
                    <span>
                      {i >= ours ? "not Rota's" : node.state === "ready" ? "free" : "idle"}
                    </span>
                  </>
                )}
              </span>
            )}
          </li>
        );
      })}
    </ul>
  );
}
