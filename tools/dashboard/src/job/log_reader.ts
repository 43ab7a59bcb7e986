// Reads and follows the output of one attempt.

import { useMemo, useRef, useState } from "preact/hooks";
import { asker } from "../api";
import { delay, useRepeated } from "../query";
import type { Attempt } from "./job_data";
import { type Line, LogText, searchPattern, type Stream } from "./log_text";

/** Of each stream. */
const TAIL_BYTES = 256 * 1024;
/** By then more has been read than is kept, and the end may be gigabytes away. */
const MOST_READS_BEHIND = 20;
const FOLLOW_REST_MS = 100;
const READING_REDRAW_MS = 1000;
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
  private text: LogText;
  private offsets: Record<Stream, number>;
  private skipped = false;
  private problem = "";
  /** Reads in a row that did not reach the end. */
  private behind = 0;
  state = UNREAD.state;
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
    if (this.behind >= MOST_READS_BEHIND && !this.source.sought) this.skipToEnd();
    const { key, node } = this.source.attempt;
    const reply = await asker(signal)("output", {
      job: key.job,
      cursors: [{ key, node, outOffset: this.offsets.out, errOffset: this.offsets.err }],
      waitAfter: this.state === "following" && !this.problem ? position : undefined,
    });
    for (const { chunk, complete } of reply.outputs) {
      const gone = chunk.absent && complete && this.source.attempt.startedAt !== null;
      this.problem = gone ? "it has been pruned, or its node has lost it" : chunk.problem;
      this.take("out", chunk.out, chunk.outOffset);
      this.take("err", chunk.err, chunk.errOffset);
      this.state = complete ? "complete" : chunk.more ? "reading" : "following";
      this.behind = chunk.more ? this.behind + 1 : 0;
    }
    // No call waits while there is a problem or half a character, nor until the page has caught
    // up with the job's events.
    const polling =
      reply.jobChanged || reply.outputs.every(({ chunk }) => !chunk.out && !chunk.err);
    this.restMs = this.state === "reading" ? 0 : polling ? POLL_MS : FOLLOW_REST_MS;
  }

  log(): Log {
    const { state, problem } = this;
    return { lines: this.text.lines(), state, problem, partial: this.skipped || this.text.dropped };
  }

  private skipToEnd(): void {
    this.text = new LogText(null);
    this.offsets = { out: -TAIL_BYTES, err: -TAIL_BYTES };
    this.behind = 0;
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
  let drawnAt = -Infinity;

  useRepeated(
    key,
    async (signal) => {
      await reader.read(signal, latest.current);
      // Drawing takes far longer than reading.
      if (reader.state !== "reading" || performance.now() - drawnAt > READING_REDRAW_MS) {
        setShown({ reader, log: reader.log() });
        drawnAt = performance.now();
      }
      await delay(reader.restMs);
      return reader.state !== "complete";
    },
    ({ message }) =>
      setShown({ reader, log: { ...reader.log(), state: "complete", problem: message } }),
  );
  return shown.reader === reader ? shown.log : UNREAD;
}
