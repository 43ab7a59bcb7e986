import { Component } from "preact";
import type { Line } from "./log_text";

const BLOCK_SIZE = 100;

interface Props {
  lines: Line[];
  pattern: RegExp | null;
  /** The id of the match that the user is at. */
  current: number | null;
}

function marked(text: string, pattern: RegExp | null) {
  if (!pattern) return text;
  return text.split(pattern).map((part, i) => (i % 2 === 1 ? <mark key={i}>{part}</mark> : part));
}

/** New output redraws only the last block. */
class Block extends Component<Props> {
  shouldComponentUpdate({ lines, pattern, current }: Props) {
    const old = this.props;
    const sameLines =
      lines.length === old.lines.length && lines.every((line, i) => line === old.lines[i]);
    return !sameLines || pattern !== old.pattern || current !== old.current;
  }

  render({ lines, pattern, current }: Props) {
    return (
      <div>
        {lines.map(({ id, stream, text }) => (
          <div key={id} class={`line ${stream}`} aria-current={id === current || undefined}>
            {marked(text, pattern)}
          </div>
        ))}
      </div>
    );
  }
}

export function LogLines({ lines, pattern, current }: Props) {
  const blockOf = (id: number) => Math.floor(id / BLOCK_SIZE);
  const blocks = new Map<number, Line[]>();
  for (const line of lines) {
    const block = blocks.get(blockOf(line.id)) ?? [];
    block.push(line);
    blocks.set(blockOf(line.id), block);
  }
  return (
    <>
      {[...blocks].map(([key, own]) => (
        <Block
          key={key}
          lines={own}
          pattern={pattern}
          current={current !== null && blockOf(current) === key ? current : null}
        />
      ))}
    </>
  );
}
