import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { counted, number, printable } from "../format";
import { Search, Select } from "../parts/filters";
import type { Attempt } from "./job_data";
import { LogLines } from "./log_lines";
import { useLog } from "./log_reader";
import { searchPattern, type Stream } from "./log_text";

const STREAMS: [string, string][] = [
  ["out err", "Both streams"],
  ["out", "stdout"],
  ["err", "stderr"],
];
const NOTHING = {
  reading: "Reading…",
  following: "Nothing has been written yet.",
  complete: "Nothing was written.",
};

export function LogView({ attempt, position }: { attempt: Attempt; position: number }) {
  const [streams, setStreams] = useState("out err");
  const [search, setSearch] = useState("");
  const [onlyMatches, setOnlyMatches] = useState(false);
  const [follow, setFollow] = useState(true);
  const [current, setCurrent] = useState<number | null>(null);
  const sought = onlyMatches ? search : "";
  const log = useLog({ attempt, streams: streams.split(" ") as Stream[], sought }, position);
  const pattern = useMemo(() => searchPattern(search), [search]);
  const matches = useMemo(
    () => (pattern ? log.lines.filter(({ text }) => pattern.test(text)).map(({ id }) => id) : []),
    [log.lines, pattern],
  );

  const box = useRef<HTMLDivElement>(null);
  const lastTop = useRef(0);
  useLayoutEffect(() => {
    if (!follow || !box.current) return;
    box.current.scrollTop = box.current.scrollHeight;
    lastTop.current = box.current.scrollTop;
  }, [follow, log.lines]);
  useLayoutEffect(() => {
    const line = box.current?.querySelector("[aria-current]");
    // Only the log is to move, not the page around it.
    const pageTop = scrollY;
    line?.scrollIntoView({ block: "center" });
    scrollTo({ top: pageTop });
  }, [current]);

  function onScroll({ scrollTop, scrollHeight, clientHeight }: HTMLElement) {
    const atEnd = scrollHeight - scrollTop - clientHeight < 4;
    if (atEnd ? current === null : scrollTop < lastTop.current) setFollow(atEnd);
    lastTop.current = scrollTop;
  }

  function jump(text: string, backwards: boolean) {
    const wanted = searchPattern(text);
    const ids = log.lines.filter((line) => wanted?.test(line.text)).map(({ id }) => id);
    const from = text === search ? current : null;
    const next = backwards
      ? (ids.findLast((id) => from !== null && id < from) ?? ids.at(-1))
      : (ids.find((id) => from !== null && id > from) ?? ids[0]);
    if (next === undefined) return;
    setFollow(false);
    setCurrent(next);
  }

  /** The lines are numbered anew, or others match. */
  const changing =
    <T,>(set: (value: T) => void) =>
    (value: T) => {
      set(value);
      setCurrent(null);
    };
  const place = current === null ? -1 : matches.indexOf(current);

  return (
    <>
      <div class="tools log-tools">
        <Search
          label="Search the log"
          shortcut="/"
          value={search}
          onChange={changing(setSearch)}
          onEnter={jump}
        />
        {pattern && (
          <>
            <span class="joined">
              <button aria-label="Previous match" onClick={() => jump(search, true)}>
                ↑
              </button>
              <button aria-label="Next match" onClick={() => jump(search, false)}>
                ↓
              </button>
            </span>
            <span class="quiet" role="status">
              {place >= 0 && `${number(place + 1)} of `}
              {counted(matches.length, "line")}
              {log.state === "reading" && " so far"}
            </span>
            <label title="Searches the whole output, from its beginning">
              <input
                type="checkbox"
                checked={onlyMatches}
                onChange={() => changing(setOnlyMatches)(!onlyMatches)}
              />
              Only matches
            </label>
          </>
        )}
        <span class="gap" />
        <Select label="Stream" value={streams} options={STREAMS} onChange={changing(setStreams)} />
        {log.state !== "complete" && (
          <label>
            <input type="checkbox" checked={follow} onChange={() => changing(setFollow)(!follow)} />
            Follow
          </label>
        )}
      </div>
      {log.partial && (
        <p class="remark">
          {sought
            ? "These are the last matches."
            : "This is the end of the output. “Only matches” searches all of it."}{" "}
          <code>rota logs {attempt.key.job}</code> prints everything.
        </p>
      )}
      {log.problem && <p class="remark">The output cannot be read: {printable(log.problem)}.</p>}
      {attempt.outputCut && (
        <p class="remark">The node cut this output short, at its limit or for lack of room.</p>
      )}
      <div
        ref={box}
        class="log"
        role="log"
        aria-label="Output"
        aria-live="off"
        tabIndex={0}
        onScroll={(event) => onScroll(event.currentTarget)}
      >
        <LogLines lines={log.lines} pattern={pattern} current={current} />
        {log.lines.length === 0 && !log.problem && (
          <p class="quiet">
            {sought && log.state !== "reading" ? "No line matches." : NOTHING[log.state]}
          </p>
        )}
      </div>
    </>
  );
}
