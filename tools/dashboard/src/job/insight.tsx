import { useState } from "preact/hooks";
import { counted, printable } from "../format";
import { Card, Missing, useFirst } from "../parts/basics";
import { useQuery } from "../query";
import type { JobData } from "./job_data";

const OPEN_UP_TO = 8;

/** Keeps the digits of whole numbers that are too large for JavaScript, such as seeds. */
function parse(text: string): unknown {
  return JSON.parse(text, (_name, value: unknown, context?: { source?: string }) => {
    const inexact = typeof value === "number" && !Number.isSafeInteger(value);
    return inexact && context?.source?.match(/^-?\d+$/) ? BigInt(context.source) : value;
  });
}

const isBranch = (value: unknown): value is object => typeof value === "object" && value !== null;

function Leaf({ value }: { value: unknown }) {
  return (
    <span class={typeof value === "string" ? undefined : "literal"}>
      {printable(String(value))}
    </span>
  );
}

function Branch({ name, value, depth }: { name: string; value: object; depth: number }) {
  const size = Object.keys(value).length;
  const [open, setOpen] = useState(depth === 0 && size <= OPEN_UP_TO);
  return (
    <details open={open} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {name} <span class="quiet">{counted(size, Array.isArray(value) ? "item" : "field")}</span>
      </summary>
      {open && <Tree value={value} depth={depth + 1} />}
    </details>
  );
}

function Tree({ value, depth }: { value: object; depth: number }) {
  const [shown, more] = useFirst<[string, unknown]>(Object.entries(value), 30);
  return (
    <>
      <ul class="tree">
        {shown.map(([name, item]) => (
          <li key={name}>
            {isBranch(item) ? (
              <Branch name={printable(name)} value={item} depth={depth} />
            ) : (
              <p class="spread">
                <span class="quiet">{printable(name)}</span> <Leaf value={item} />
              </p>
            )}
          </li>
        ))}
      </ul>
      {more}
    </>
  );
}

export function Insight({ data: { job, events, position } }: { data: JobData }) {
  const stored = events.list.findLast(({ type }) => type === "InsightStored")?.position;
  const query = useQuery([job.id, events.gap === "capped" ? position : stored], async (ask) => {
    const { document } = await ask("insight", { job: job.id });
    return { value: document === "" ? undefined : parse(document) };
  });
  const value = query.data?.value;
  return (
    <Card title="Insight">
      <div class="padded">
        {!query.data ? (
          <Missing query={query} />
        ) : value === undefined ? (
          <p class="quiet">
            None yet. A job can report its progress:
            <br />
            <code>{`rota insight ${job.id} '{"epoch": 3}'`}</code>
          </p>
        ) : isBranch(value) ? (
          <Tree value={value} depth={0} />
        ) : (
          <Leaf value={value} />
        )}
      </div>
    </Card>
  );
}
