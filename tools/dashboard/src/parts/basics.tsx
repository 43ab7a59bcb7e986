// The small pieces that all pages are made of.

import type { ComponentChildren } from "preact";
import { useEffect, useId, useState } from "preact/hooks";
import { dateTime, duration, printable, sentence } from "../format";
import type { Query } from "../query";
import { linkTo } from "../route";
import { useNow } from "../view";

const TONES = {
  active: ["running", "ready"],
  busy: ["scheduling", "starting", "stopping", "pausing", "killing"],
  good: ["finished"],
  warn: ["unapproved", "paused", "draining", "unreachable", "quarantined"],
  bad: ["failed", "lost", "disabled"],
};

/** The class that colours a state of a job, pod, node or endpoint. */
export function toneOf(state: string): string {
  const tone = Object.entries(TONES).find(([, states]) => states.includes(state));
  return `tone-${tone?.[0] ?? "quiet"}`;
}

export function State({ state }: { state: string }) {
  return <span class={`state ${toneOf(state)}`}>{state}</span>;
}

export function Ago({ time }: { time: string }) {
  const age = duration(useNow() - Date.parse(time));
  return (
    <time dateTime={time} title={dateTime(time)}>
      {age.split(" ")[0]} ago
    </time>
  );
}

export function Elapsed({ from, to }: { from: string; to: string | null }) {
  const now = useNow();
  return <>{duration((to ? Date.parse(to) : now) - Date.parse(from))}</>;
}

/** Rota's own messages, in which commands stand between backticks. */
export function Message({ text }: { text: string }) {
  const parts = printable(text).split(/`([^`]*)`/);
  return <>{parts.map((part, i) => (i % 2 === 1 ? <code key={i}>{part}</code> : part))}</>;
}

export function JobLink({ id, children }: { id: number; children?: ComponentChildren }) {
  return <a href={linkTo(`/jobs/${id}`)}>{children ?? id}</a>;
}

export function NodeLink({ name }: { name: string }) {
  if (name === "" || name === "*") return <span class="quiet">no node yet</span>;
  return <a href={linkTo("/nodes", { node: name })}>{name}</a>;
}

interface CardProps {
  title: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, tools, children }: CardProps) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {tools}
      </header>
      {children}
    </section>
  );
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

/** What stands in for a query's data while there is none. */
export function Missing({
  query,
  children,
}: {
  query: Query<unknown>;
  children?: ComponentChildren;
}) {
  if (!query.refusal) return <p class="empty loading">Loading…</p>;
  return (
    <Empty title={sentence(printable(query.refusal.message))}>
      <Message text={query.refusal.hint} /> {children}
    </Empty>
  );
}

/** Headings that begin with ">" are aligned to the right. */
export function Table(props: { label: string; columns: string[]; children: ComponentChildren }) {
  return (
    <div class="scrolls">
      <table aria-label={props.label}>
        <thead>
          <tr>
            {props.columns.map((column) => (
              <th key={column} scope="col" class={column.startsWith(">") ? "figure" : undefined}>
                {column.replace(/^>/, "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{props.children}</tbody>
      </table>
    </div>
  );
}

/** Keeps a long list short until more is asked for. Returns the items and the button. */
export function useFirst<T>(items: T[], count: number): [T[], ComponentChildren] {
  const [limit, setLimit] = useState(count);
  const button = items.length > limit && (
    <button class="more" onClick={() => setLimit(limit + Math.max(count, 100))}>
      Show more ({items.length - limit} left)
    </button>
  );
  return [items.slice(0, limit), button];
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Rota`;
  }, [title]);
}
