// Turns a pod's output into lines of plain text, of which it keeps a bounded number.

import { printable } from "../format";

export const MOST_LINES = 10_000;
const MOST_CHARACTERS = 2_000_000;
const LONGEST_LINE = 16_000;

export type Stream = "out" | "err";

export interface Line {
  /** Rises, and stays with the line. */
  readonly id: number;
  readonly stream: Stream;
  readonly text: string;
}

// Colours and cursor movements; titles and links; character sets.
// eslint-disable-next-line no-control-regex
const ESCAPES = /\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\)|[()][0-~])/g;

/** Without terminal escapes, and of a line that was redrawn with \r only the last drawing. */
export function visibleLine(raw: string): string {
  return printable(raw.replace(ESCAPES, "").split("\r").findLast(Boolean) ?? "");
}

export class LogText {
  private finished: Line[] = [];
  private readonly open = { out: "", err: "" };
  private characters = 0;
  private nextId = 0;
  /** Whether lines have been dropped to make room. */
  dropped = false;

  /** Keeps only lines that match `wanted`, if there is one. */
  constructor(private readonly wanted: RegExp | null) {}

  append(stream: Stream, text: string): void {
    const pieces = (this.open[stream] + text).split("\n");
    let open = pieces.pop() ?? "";
    for (const piece of pieces) this.finish(stream, piece);
    // A progress bar may redraw its line for days. The drawing before the last may still count.
    if (open.length > LONGEST_LINE) open = open.split("\r").slice(-2).join("\r");
    if (open.length > LONGEST_LINE) {
      this.finish(stream, open);
      open = "";
    }
    this.open[stream] = open;
    this.makeRoom();
  }

  /** With the lines that have no end yet, which come last. */
  lines(): Line[] {
    const unfinished = (["out", "err"] as const)
      .map((stream, i) => ({ id: this.nextId + i, stream, text: visibleLine(this.open[stream]) }))
      .filter(({ text }) => text !== "" && this.keeps(text));
    return [...this.finished, ...unfinished];
  }

  private keeps(text: string): boolean {
    return this.wanted?.test(text) ?? true;
  }

  private finish(stream: Stream, raw: string): void {
    const whole = visibleLine(raw);
    for (let at = 0; at === 0 || at < whole.length; at += LONGEST_LINE) {
      const text = whole.slice(at, at + LONGEST_LINE);
      if (!this.keeps(text)) continue;
      // A slice would keep its whole chunk in memory.
      this.finished.push({
        id: this.nextId++,
        stream,
        text: this.wanted ? structuredClone(text) : text,
      });
      this.characters += text.length;
    }
  }

  private makeRoom(): void {
    let count = 0;
    while (this.finished.length - count > MOST_LINES || this.characters > MOST_CHARACTERS) {
      this.characters -= this.finished[count++]?.text.length ?? 0;
    }
    if (count > 0) {
      this.finished = this.finished.slice(count);
      this.dropped = true;
    }
  }
}

/** Matches the text as it is, in any case. Splitting by it keeps the matches. */
export function searchPattern(text: string): RegExp | null {
  return text === "" ? null : new RegExp(`(${text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")})`, "i");
}
