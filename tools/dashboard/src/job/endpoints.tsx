import { printable } from "../format";
import { Card, State, useFirst } from "../parts/basics";
import { useQuery } from "../query";
import type { EndpointStatus, JobStatus } from "../records";
import { useView } from "../view";

const takesToken = ({ kind }: EndpointStatus) => kind === "jupyter" || kind === "tensorboard";

/** Null unless the host is a plain name or address, which a node need not have reported. */
function addressOf({ host, port }: EndpointStatus): string | null {
  if (port === null) return null;
  if (/^[\w.-]+$/.test(host)) return `${host}:${port}`;
  return /^[\da-f:.]+$/i.test(host) ? `[${host}]:${port}` : null;
}

export function Endpoints(props: { job: JobStatus; task: number | null; readable: boolean }) {
  const { job, task, readable } = props;
  const { present } = useView();
  const needsToken =
    readable && job.endpoints.some((each) => takesToken(each) && each.port !== null);
  const token = useQuery([job.id, needsToken], async (ask) =>
    needsToken ? (await ask("access", { job: job.id })).token : "",
  ).data;
  const inImage = Object.values(job.spec.roles).some(({ image }) => image !== "");
  const [shown, more] = useFirst(job.endpoints, 6);

  function wayIn(endpoint: EndpointStatus) {
    const address = addressOf(endpoint);
    if (address === null) return <span class="quiet">{printable(endpoint.message)}</span>;
    if (!present) return address;
    const pod = `--pod ${endpoint.pod}${task === null ? "" : ` --task ${task}`}`;
    if (endpoint.kind === "ssh") return <code>{`rota ssh ${job.id} ${pod}`}</code>;
    const query = token && takesToken(endpoint) ? `?token=${encodeURIComponent(token)}` : "";
    return (
      <>
        <a href={`http://${address}/${query}`} target="_blank" rel="noopener noreferrer">
          http://{address}/
        </a>
        {inImage && (
          <p class="quiet">
            From outside the cluster:{" "}
            <code>{`rota forward ${job.id} ${endpoint.name} ${pod}`}</code>
          </p>
        )}
      </>
    );
  }

  return (
    <Card title="Endpoints">
      {shown.map((endpoint) => (
        <div key={endpoint.id} class="item">
          <p class="spread">
            <span>
              <strong>{endpoint.name}</strong> <span class="quiet">on {endpoint.pod}</span>
            </span>
            <State state={endpoint.state} />
          </p>
          {wayIn(endpoint)}
        </div>
      ))}
      {more}
    </Card>
  );
}
