import { useState } from "preact/hooks";
import { amount, counted, labelTexts, podName, printable, sentence } from "../format";
import { MEASURED, usedOf } from "../holders";
import { Elapsed, JobLink, Message, State, Table, useFirst } from "../parts/basics";
import { Meter } from "../parts/meter";
import type { Holder, NodeStatus } from "../records";
import { linkTo } from "../route";
import { useView } from "../view";
import { Gpus } from "./gpus";
import { NodeActions } from "./node_actions";

const COLUMNS = [
  ">Job",
  "Name",
  "Pod",
  "Owner",
  "Queue",
  ">GPUs",
  ">CPUs",
  ">Memory",
  ">Running for",
];

function Pods({ node, holders }: { node: string; holders: Holder[] }) {
  const [shown, more] = useFirst(holders, 20);
  return (
    <>
      <Table label={`Pods on ${node}`} columns={COLUMNS}>
        {shown.map((holder) => (
          <tr key={`${holder.job}/${holder.task}/${podName(holder)}`}>
            <td class="figure quiet">{holder.job}</td>
            <th scope="row" class="name">
              <JobLink id={holder.job}>{printable(holder.name)}</JobLink>
            </th>
            <td>{podName(holder)}</td>
            <td>{holder.owner}</td>
            <td>{holder.queue}</td>
            {MEASURED.map((resource) => {
              const used = holder[resource];
              const asked = holder.asked[resource];
              return (
                <td key={resource} class="figure">
                  {used !== null && `${amount(resource, used)} in use`}
                  {asked > 0 && (
                    <span class="quiet">
                      {used === null
                        ? `${amount(resource, asked)} booked`
                        : ` of ${amount(resource, asked)}`}
                    </span>
                  )}
                </td>
              );
            })}
            <td class="figure">
              {holder.startedAt ? <Elapsed from={holder.startedAt} to={null} /> : "starting"}
            </td>
          </tr>
        ))}
      </Table>
      {more}
    </>
  );
}

interface NodeProps {
  node: NodeStatus;
  holders: Holder[];
  /** Whether `holders` have been loaded. */
  known: boolean;
  /** No other node is shown. */
  alone: boolean;
}

export function NodeCard({ node, holders, known, alone }: NodeProps) {
  const { admin, present } = useView();
  const [opened, setOpened] = useState<boolean | null>(null);
  const open = opened ?? alone;
  // Kubernetes gives each node dozens of labels with a domain.
  const labels = labelTexts(node.labels).filter((label) => alone || !/^[^=]*\//.test(label));
  const resources = Object.keys(node.capacity).filter(
    (name) => name !== "gpu" && node.capacity[name],
  );
  const types = [...new Set(node.gpus.map(({ type }) => type).filter(Boolean))].join(", ");
  return (
    <section class="card node" aria-label={`Node ${node.name}`}>
      <header>
        <h2>
          <a href={linkTo("/nodes", { node: node.name })} data-row>
            {node.name}
          </a>
        </h2>
        <State state={node.state} />
        <span class="quiet gap">{printable([types, ...labels].filter(Boolean).join(" · "))}</span>
        {admin && present && <NodeActions node={node} />}
      </header>
      {node.message && (
        <p class="remark">
          <Message text={sentence(node.message)} />
        </p>
      )}
      <div class="node-body">
        {node.gpus.length > 0 ? (
          <Gpus node={node} holders={holders} known={known} />
        ) : (
          <p class="quiet">No GPUs</p>
        )}
        <div class="meters">
          {resources.map((resource) => {
            const total = node.capacity[resource] ?? 0;
            const used =
              resource === "cpu" || resource === "memory" ? usedOf(holders, resource) : null;
            return (
              <Meter
                key={resource}
                resource={resource}
                total={total}
                filled={total - (node.free[resource] ?? 0)}
                used={used}
                verb="booked"
              />
            );
          })}
        </div>
      </div>
      {holders.length > 0 && (
        <details open={open} onToggle={(event) => setOpened(event.currentTarget.open)}>
          <summary>{counted(holders.length, "pod")}</summary>
          {open && <Pods node={node.name} holders={holders} />}
        </details>
      )}
    </section>
  );
}
