// Reads and follows the output of one attempt.

import { useMemo, useRef, useState } from "preact/hooks";
import { asker } from "../api";
import { delay, useRepeated } from "../query";
import type { Attempt } from "./job_data";
import { type Line, LogText, searchPattern, type Stream } from "./log_text";

/** Of each stream. */
const TAIL_BYTES = 256 * 1024;
const LEAST_REDRAW_MS = 100;
const POLL_MS = 500;

export interface LogSource {
  attempt: Attempt;
  streams: Stream[];
  /** If not empty, the output is read from its beginning, for the lines that hold this. */
  sought: string;
}

export interface Log {
  lines: Line[];
  state: "reading" | "following" | "complete";
  /** Whether there is earlier output than `lines`. */
  partial: boolean;
  problem: string;
}

const UNREAD: Log = { lines: [], state: "reading", partial: false, problem: "" };

class LogReader {
  private readonly text: LogText;
  private readonly offsets: Record<Stream, number>;
  private skipped = false;
  private state = UNREAD.state;
  private problem = "";
  /** How long to leave the controller alone before the next read. */
  restMs = 0;

  constructor(private readonly source: LogSource) {
    const start = source.sought ? 0 : -TAIL_BYTES;
    this.offsets = { out: start, err: start };
    this.text = new LogText(searchPattern(source.sought));
  }

  /** The offsets move only with an answer, so a call that fails loses and repeats nothing. */
  async read(signal: AbortSignal, position: number): Promise<void> {
    if (this.state === "complete") return;
    const { key, node } = this.source.attempt;
    const reply = await asker(signal)("output", {
      job: key.job,
      cursors: [{ key, node, outOffset: this.offsets.out, errOffset: this.offsets.err }],
      waitAfter: this.state === "following" && !this.problem ? position : undefined,
    });
    const [output] = reply.outputs;
    if (!output) return;
    const { chunk, complete } = output;
    this.problem =
      chunk.absent && complete ? "it has been pruned, or its node has lost it" : chunk.problem;
    this.take("out", chunk.out, chunk.outOffset);
    this.take("err", chunk.err, chunk.errOffset);
    this.state = complete ? "complete" : chunk.more ? "reading" : "following";
    // No call waits while there is a problem, nor until the page has caught up with the job.
    const polling = this.problem !== "" || reply.jobChanged;
    this.restMs = polling ? POLL_MS : chunk.more && this.source.sought ? 0 : LEAST_REDRAW_MS;
  }

  log(): Log {
    const { state, problem } = this;
    return { lines: this.text.lines(), state, problem, partial: this.skipped || this.text.dropped };
  }

  private take(stream: Stream, text: string, end: number): void {
    if (this.problem && text === "") return;
    const beginsMidway = this.offsets[stream] < 0 && end > new TextEncoder().encode(text).length;
    this.offsets[stream] = end;
    if (!this.source.streams.includes(stream)) return;
    this.skipped ||= beginsMidway;
    this.text.append(stream, beginsMidway ? text.slice(text.search(/[\r\n]/) + 1) : text);
  }
}

/** `position` is the log position of the job as the page shows it. */
export function useLog(source: LogSource, position: number): Log {
  const { attempt, streams, sought } = source;
  const key = JSON.stringify([attempt.key, attempt.node, streams, sought]);
  // eslint-disable-next-line react-hooks/exhaustive-deps -- the key stands for the source
  const reader = useMemo(() => new LogReader(source), [key]);
  const latest = useRef(position);
  latest.current = position;
  const [shown, setShown] = useState({ reader, log: UNREAD });

  useRepeated(
    key,
    async (signal) => {
      await reader.read(signal, latest.current);
      const log = reader.log();
      setShown({ reader, log });
      await delay(reader.restMs);
      return log.state !== "complete";
    },
    ({ message }) =>
      setShown({ reader, log: { ...reader.log(), state: "complete", problem: message } }),
  );
  return shown.reader === reader ? shown.log : UNREAD;
}
