import { useEffect, useRef, useState } from "preact/hooks";
import { dateTime, duration, number, shortTime } from "./format";
import { Dialog, textOf } from "./parts/dialog";
import type { HistoryReply } from "./records";
import { goToNow, goToTime, stepBack, stepForward } from "./time_travel";
import { useClock, useView } from "./view";

const STEPS = 500;
const SLIDE_PAUSE_MS = 120;

function TimeDialog(props: { first: number; last: number; time: number; onClose: () => void }) {
  const [initial] = useState(() => dateTime(props.time).replace(" ", "T"));
  return (
    <Dialog
      title="Go to a time"
      confirm="Go"
      onClose={props.onClose}
      onConfirm={(fields) => {
        // All that happened in that second has the time that was typed.
        const time = Date.parse(textOf(fields, "time")) + 999;
        void goToTime(Math.min(time, props.last));
      }}
    >
      <label>
        Local time
        <input name="time" type="datetime-local" step={1} required defaultValue={initial} />
      </label>
      <p class="quiet">The log begins at {dateTime(props.first)}.</p>
    </Dialog>
  );
}

export function TimeBar({ history }: { history: HistoryReply }) {
  const view = useView();
  const clock = useClock(history.live);
  const [typing, setTyping] = useState(false);
  const [dragged, setDragged] = useState<number | null>(null);
  // The scale stands still while it is in use.
  const [heldEnd, setHeldEnd] = useState<number | null>(null);
  const timer = useRef<number>();
  useEffect(() => () => clearTimeout(timer.current), []);

  const first = Date.parse(history.first.time);
  const last = Math.max(Date.parse(history.last.time), history.live ? clock : 0);
  const span = Math.max((heldEnd ?? last) - first, 1);
  const timeAt = (step: number) => first + (span * step) / STEPS;
  const { at } = view;
  const time = dragged === null ? (view.time ?? last) : timeAt(dragged);
  const step = dragged ?? (at === null ? STEPS : Math.round(((time - first) / span) * STEPS));
  const latest = history.live ? "now" : "the end";

  function slide(to: number) {
    setDragged(to);
    clearTimeout(timer.current);
    const mine = setTimeout(() => {
      void (to === STEPS ? goToNow() : goToTime(timeAt(to))).then(() => {
        if (timer.current === mine) setDragged(null);
      });
    }, SLIDE_PAUSE_MS);
    timer.current = mine;
  }

  return (
    <section class="time-bar" aria-label="Time travel">
      <span class="time-mode" role="status">
        {at !== null ? "The past" : history.live ? "Live" : "End of log"}
      </span>
      <button
        class="time-shown"
        data-key="t"
        title="Go to a time (t)"
        onClick={() => setTyping(true)}
      >
        {dateTime(time)}
      </button>
      <span class="joined">
        <button
          data-key="["
          aria-label="One change back"
          title="One change back ([)"
          onClick={() => void stepBack(at)}
        >
          ‹
        </button>
        <button
          data-key="]"
          aria-label="One change forward"
          title="One change forward (])"
          aria-disabled={at === null}
          onClick={() => at !== null && void stepForward(at)}
        >
          ›
        </button>
      </span>
      <span class="quiet wide-only">{shortTime(first)}</span>
      <input
        type="range"
        aria-label="Time"
        aria-valuetext={step === STEPS && at === null ? latest : dateTime(time)}
        min={0}
        max={STEPS}
        value={step}
        onFocus={() => setHeldEnd(last)}
        onBlur={() => setHeldEnd(null)}
        onInput={(event) => slide(event.currentTarget.valueAsNumber)}
      />
      <span class="time-end">
        {at === null ? (
          <span class="quiet wide-only">Slide back to see any earlier moment</span>
        ) : (
          <>
            <span class="wide-only" title={`Log position ${number(at)}`}>
              {duration(last - time)} {history.live ? "ago" : "earlier"}
            </span>
            <button class="solid" data-key="n" title="Shortcut: n" onClick={() => void goToNow()}>
              Back to {latest}
            </button>
          </>
        )}
      </span>
      {typing && (
        <TimeDialog first={first} last={last} time={time} onClose={() => setTyping(false)} />
      )}
    </section>
  );
}
