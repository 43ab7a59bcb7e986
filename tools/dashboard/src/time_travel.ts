// Moves the pages to another moment.

import { type Ask, asker } from "./api";
import { showFailure } from "./parts/notice";
import { setParams, wholeNumber, type Route } from "./route";

/** The chosen time is kept beside the position, since the last change may be long before it. */
export function momentOf({ params }: Route): { at: number | null; time: number | null } {
  const at = wholeNumber(params.get("at"));
  const time = Date.parse(params.get("time") ?? "");
  return { at, time: at === null || Number.isNaN(time) ? null : time };
}

const NOW = { at: null, time: null };

let journey = new AbortController();

/** Only the latest request counts. */
async function travel(find: (ask: Ask) => Promise<{ at: number | null; time: string | null }>) {
  journey.abort();
  const { signal } = (journey = new AbortController());
  try {
    setParams(await find(asker(signal)));
  } catch (error) {
    if (!signal.aborted) showFailure(error);
  }
}

export function goToNow(): Promise<void> {
  return travel(() => Promise.resolve(NOW));
}

export function goToTime(ms: number): Promise<void> {
  return travel(async (ask) => {
    const time = new Date(ms).toISOString();
    const { at } = await ask("history", { time });
    // Before the log began, the answer is its beginning.
    return { at: at.position, time: Date.parse(at.time) > ms ? at.time : time };
  });
}

async function momentAt(ask: Ask, position: number) {
  const { at } = await ask("history", { position });
  return { at: at.position, time: at.time };
}

/** To the command before `position`, or from the present to the one before the last. */
export function stepBack(position: number | null): Promise<void> {
  return travel(async (ask) => {
    const { previous } = await ask("history", { position: position ?? undefined });
    return momentAt(ask, previous);
  });
}

/** To the end of the command that follows `position`, or to now if there is none. */
export function stepForward(position: number): Promise<void> {
  return travel(async (ask) => {
    const { at, next } = await ask("history", { position });
    return next > at.position ? momentAt(ask, next) : NOW;
  });
}
