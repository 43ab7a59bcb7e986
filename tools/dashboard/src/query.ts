// Loads what a page shows, and keeps it current.

import { useEffect, useRef, useState } from "preact/hooks";
import { type Ask, asker, Refused, Unavailable } from "./api";
import { Store, useStore } from "./store";
import { useView } from "./view";

const RETRY_MS = 700;
const LEAST_REFRESH_MS = 1000;
/** An answer that takes long is asked for this many times less often. */
const REST_FACTOR = 5;
const LONGEST_REST_MS = 10_000;

const visible = new Store(!document.hidden);
document.addEventListener("visibilitychange", () => visible.set(!document.hidden));

const ownChanges = new Store(0);

/** Shows the result of the user's own action without waiting for the next refresh. */
export const reloadNow = (): void => ownChanges.set(ownChanges.value + 1);

export function delay(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}

/** Returns once there is an event after `position`. The events themselves are not needed. */
export function nextEvent(ask: Ask, after: number, job?: number): Promise<unknown> {
  // After a restore, the log may no longer have that position.
  return ask("watch", { after, job, wait: true }).catch((error: unknown) => {
    if (!(error instanceof Refused)) throw error;
  });
}

async function repeat(signal: AbortSignal, step: Step, onRefusal: (error: Refused) => void) {
  for (let more = true; more && !signal.aborted;) {
    try {
      more = await step(signal);
    } catch (error) {
      if (signal.aborted) return;
      if (error instanceof Refused) return onRefusal(error);
      if (!(error instanceof Unavailable)) throw error;
      await delay(RETRY_MS);
    }
  }
}

/** Returns whether to go on. */
type Step = (signal: AbortSignal) => Promise<boolean>;

/**
 * Repeats a step, through any loss of the controller, until `key` changes. It rests while the tab
 * is hidden, since a browser has only six connections for all its tabs.
 */
export function useRepeated(key: string, step: Step, onRefusal: (error: Refused) => void): void {
  const shown = useStore(visible);
  const latest = useRef({ step, onRefusal });
  latest.current = { step, onRefusal };
  useEffect(() => {
    if (!shown) return;
    const stop = new AbortController();
    void repeat(stop.signal, latest.current.step, latest.current.onRefusal);
    return () => stop.abort();
  }, [key, shown]);
}

export interface Query<T> {
  /** Until the first answer for a new key or moment arrives, the last one stays. */
  data?: T;
  refusal?: Refused;
  loading: boolean;
}

/**
 * `key` must hold all that `load` depends on. In the present, it loads again whenever `changed`
 * returns. `previous` is the last answer for the same key and moment.
 */
export function useQuery<T>(
  key: unknown[],
  load: (ask: Ask, previous?: T) => Promise<T>,
  changed?: (ask: Ask, data: T) => Promise<unknown>,
): Query<T> {
  const { at, present } = useView();
  const wanted = JSON.stringify([at, key]);
  const [answer, setAnswer] = useState<{ key?: string; data?: T; refusal?: Refused }>({});
  let previous = answer.key === wanted ? answer.data : undefined;

  async function step(signal: AbortSignal) {
    const ask = asker(signal, at);
    const began = performance.now();
    const data = await load(ask, previous);
    previous = data;
    setAnswer({ key: wanted, data });
    if (!present || !changed) return false;
    const rest = Math.min(REST_FACTOR * (performance.now() - began), LONGEST_REST_MS);
    await Promise.all([changed(ask, data), delay(Math.max(LEAST_REFRESH_MS, rest))]);
    return true;
  }

  useRepeated(wanted + useStore(ownChanges), step, (refusal) =>
    setAnswer({ key: wanted, refusal }),
  );
  return { data: answer.data, refusal: answer.refusal, loading: answer.key !== wanted };
}
