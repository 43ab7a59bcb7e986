// Tells how the user's last action went.

import { useEffect } from "preact/hooks";
import { type Ask, asker, Refused, Unavailable } from "../api";
import { sentence } from "../format";
import { reloadNow } from "../query";
import { Store, useStore } from "../store";
import { Message } from "./basics";

const SHOWN_MS = 4000;

const notice = new Store<{ text: string; hint?: string; failed?: boolean } | null>(null);

export function showFailure(error: unknown): void {
  if (!(error instanceof Refused || error instanceof Unavailable)) throw error;
  const hint = error instanceof Refused ? error.hint : "Check the page before you try again.";
  notice.set({ text: sentence(error.message), hint, failed: true });
}

/** Never sends twice: after a lost answer, the change may have been made. */
export function act(done: string, change: (ask: Ask) => Promise<unknown>): void {
  change(asker())
    .then(() => notice.set({ text: done }), showFailure)
    .finally(reloadNow);
}

export function Notice() {
  const shown = useStore(notice);
  useEffect(() => {
    if (!shown || shown.failed) return;
    const timer = setTimeout(() => notice.set(null), SHOWN_MS);
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div class="notices" aria-live="polite">
      {shown && (
        <div class={`notice ${shown.failed ? "tone-bad" : "tone-good"}`}>
          <p>
            <strong>
              <Message text={shown.text} />
            </strong>
            <Message text={shown.hint ?? ""} />
          </p>
          {shown.failed && <button onClick={() => notice.set(null)}>Dismiss</button>}
        </div>
      )}
    </div>
  );
}
