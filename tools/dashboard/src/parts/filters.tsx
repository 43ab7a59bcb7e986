import { useEffect, useRef, useState } from "preact/hooks";
import { number } from "../format";
import { toneOf } from "./basics";

const TYPING_PAUSE_MS = 200;

interface SearchProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
  onEnter?: (value: string, backwards: boolean) => void;
  shortcut?: string;
}

/** Reports its text once the typing pauses. */
export function Search({ label, value, onChange, onEnter, shortcut }: SearchProps) {
  const [draft, setDraft] = useState<string | null>(null);
  const timer = useRef<number>();
  useEffect(() => () => clearTimeout(timer.current), []);

  function report(text: string) {
    clearTimeout(timer.current);
    setDraft(null);
    if (text !== value) onChange(text);
  }

  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      data-key={shortcut}
      spellcheck={false}
      value={draft ?? value}
      onInput={({ currentTarget: { value: text } }) => {
        setDraft(text);
        clearTimeout(timer.current);
        timer.current = setTimeout(() => report(text), TYPING_PAUSE_MS);
      }}
      onKeyDown={({ key, shiftKey, currentTarget: { value: text } }) => {
        if (key !== "Enter") return;
        report(text);
        onEnter?.(text, shiftKey);
      }}
    />
  );
}

interface SelectProps {
  label: string;
  value: string;
  /** Values, with their texts. */
  options: [string, string][];
  onChange: (value: string) => void;
}

export function Select({ label, value, options, onChange }: SelectProps) {
  return (
    <select
      aria-label={label}
      value={value}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
      {options.map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

/** A link that filters by state. "" stands for all. */
export function Chip(props: { state: string; count?: number; chosen: string; href: string }) {
  const { state, count, chosen, href } = props;
  return (
    <a class="chip" href={href} aria-current={state === chosen}>
      {state && state !== "unfinished" && <span class={`dot ${toneOf(state)}`} />}
      {state || "all"} {count !== undefined && <b>{number(count)}</b>}
    </a>
  );
}

/** A link to another page of a list, if there is one. */
export function PageLink({ href, text }: { href: string | false; text: string }) {
  return (
    <a class="button" href={href || undefined} aria-disabled={!href} role="link">
      {text}
    </a>
  );
}
