import { useMemo } from "preact/hooks";
import { amount, labelTexts, number, sum } from "../format";
import { MEASURED, useHolders } from "../holders";
import { Empty, Missing, useTitle } from "../parts/basics";
import { Chip, PageLink, Search } from "../parts/filters";
import { Meter } from "../parts/meter";
import { nextEvent, useQuery } from "../query";
import type { NodeStatus } from "../records";
import { linkTo, linkWith, setParams, useRoute, wholeNumber } from "../route";
import { useView } from "../view";
import { NodeCard } from "./node_card";

const PAGE_SIZE = 20;
const byName = new Intl.Collator("en", { numeric: true });

function matches(node: NodeStatus, search: string): boolean {
  const texts = [node.name, ...labelTexts(node.labels), node.gpus[0]?.type ?? ""];
  return texts.some((text) => text.toLowerCase().includes(search));
}

function Totals({ nodes }: { nodes: NodeStatus[] }) {
  const present = nodes.filter(({ state }) => state !== "lost");
  const ready = present.filter(({ state }) => state === "ready");
  return (
    <section class="totals" aria-label="Booked in the whole cluster">
      {MEASURED.map((resource) => {
        const total = sum(present.map(({ capacity }) => capacity[resource]));
        const booked = total - sum(present.map(({ free }) => free[resource]));
        const open = sum(ready.map(({ free }) => free[resource]));
        return (
          total > 0 && (
            <div key={resource} class="card padded">
              <Meter
                resource={resource}
                total={total}
                filled={booked}
                verb="booked"
                note={`${amount(resource, open)} free on ready nodes`}
              />
            </div>
          )
        );
      })}
    </section>
  );
}

function StateChips({ nodes, chosen }: { nodes: NodeStatus[]; chosen: string }) {
  const states = new Set(["", "ready", ...nodes.map(({ state }) => state).sort(), chosen]);
  return (
    <nav class="chips" aria-label="States">
      {[...states].map((state) => (
        <Chip
          key={state}
          state={state}
          chosen={chosen}
          count={nodes.filter((node) => !state || node.state === state).length}
          href={linkWith({ state, page: null, node: null })}
        />
      ))}
    </nav>
  );
}

export function NodesPage() {
  useTitle("Nodes");
  const { params } = useRoute();
  const { present } = useView();
  const query = useQuery(
    [],
    async (ask) => {
      const position = present ? (await ask("status")).position : 0;
      const { nodes } = await ask("nodes");
      return { position, nodes: nodes.sort((a, b) => byName.compare(a.name, b.name)) };
    },
    (ask, { position }) => nextEvent(ask, position),
  );
  const all = query.data?.nodes;
  const only = params.get("node");
  const search = params.get("search") ?? "";
  const state = params.get("state") ?? "";
  const found = useMemo(
    () =>
      (all ?? []).filter((node) =>
        only
          ? node.name === only
          : (!state || node.state === state) && matches(node, search.toLowerCase()),
      ),
    [all, only, search, state],
  );
  const pages = Math.max(Math.ceil(found.length / PAGE_SIZE), 1);
  const page = Math.min(wholeNumber(params.get("page")) || 1, pages);
  const shown = found.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE);
  const holders = useHolders(
    { nodes: shown.map(({ name }) => name), fresh: true },
    query.data?.position ?? 0,
  ).data;

  return (
    <>
      <div class="page-head">
        <h1>Nodes</h1>
        <div class="tools" role="search">
          <Search
            label="Name, label or GPU type"
            shortcut="/"
            value={only ?? search}
            onChange={(text) => setParams({ search: text, page: null, node: null })}
          />
        </div>
      </div>
      {!all ? (
        <Missing query={query} />
      ) : all.length === 0 ? (
        <Empty title="No node has joined">
          Make a credential with <code>rota credential create --node NAME</code>, and start{" "}
          <code>rota-agent</code> with it on that machine.
        </Empty>
      ) : (
        <div aria-busy={query.loading}>
          <Totals nodes={all} />
          <StateChips nodes={all} chosen={only ? "" : state} />
          {shown.length === 0 && (
            <Empty title="No node matches">
              <a href={linkTo("/nodes")}>Clear the filters</a> to see them all.
            </Empty>
          )}
          {holders?.more && (
            <p class="remark">These nodes have too many pods to list. Search for fewer.</p>
          )}
          {shown.map((node) => (
            <NodeCard
              key={node.name}
              node={node}
              alone={found.length === 1}
              holders={holders?.holders.filter((holder) => holder.node === node.name) ?? []}
              known={holders?.nodes?.includes(node.name) ?? false}
            />
          ))}
          {pages > 1 && (
            <nav class="pager" aria-label="Pages of nodes">
              <span class="quiet">
                Page {number(page)} of {number(pages)}
              </span>
              <PageLink text="Previous" href={page > 1 && linkWith({ page: page - 1 })} />
              <PageLink text="Next" href={page < pages && linkWith({ page: page + 1 })} />
            </nav>
          )}
        </div>
      )}
    </>
  );
}
