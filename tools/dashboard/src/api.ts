// Calls to the server.

import type { DoneReply, HistoryReply, HistoryRequest, Refusal, RpcMethods } from "./records";
import { Store } from "./store";

interface Methods extends RpcMethods {
  history: { request: HistoryRequest; reply: HistoryReply };
  logout: { request: object; reply: DoneReply };
}

/** Throws Refused or Unavailable. Fields that are left out have their defaults. */
export type Ask = <M extends keyof Methods>(
  method: M,
  request?: Partial<Methods[M]["request"]>,
) => Promise<Methods[M]["reply"]>;

/** Asking again would change nothing. */
export class Refused extends Error {
  constructor(
    message: string,
    readonly hint = "",
  ) {
    super(message);
  }
}

/** The same call may succeed later. */
export class Unavailable extends Error {}

export const connection = new Store<"open" | "lost" | "loggedOut">("open");

const KEY_ITEM = "rota-key";

/** Keeps the secret that a login's page brings, and takes the used link out of the address bar. */
export function takeLoginKey(): void {
  const meta = document.querySelector<HTMLMetaElement>('meta[name="rota-key"]');
  if (meta?.content) {
    localStorage.setItem(KEY_ITEM, meta.content);
    meta.remove();
    history.replaceState(null, "", `/${location.hash}`);
  }
  // Another tab has logged in or out, perhaps as someone else.
  addEventListener("storage", (event) => {
    if (event.key === KEY_ITEM) location.reload();
  });
}

export async function logOut(): Promise<void> {
  await asker()("logout");
  localStorage.removeItem(KEY_ITEM);
  connection.set("loggedOut");
}

function noteConnection(state: typeof connection.value): void {
  if (connection.value !== "loggedOut") connection.set(state);
}

async function post(path: string, request: object, signal?: AbortSignal) {
  try {
    const response = await fetch(path, {
      method: "POST",
      headers: {
        "Content-Type": "application/json",
        "X-Rota-Key": localStorage.getItem(KEY_ITEM) ?? "",
      },
      body: JSON.stringify(request),
      signal,
    });
    return { status: response.status, body: await response.text() };
  } catch {
    signal?.throwIfAborted();
    noteConnection("lost");
    throw new Unavailable("The controller does not answer.");
  }
}

async function call(path: string, request: object, signal?: AbortSignal): Promise<unknown> {
  const { status, body } = await post(path, request, signal);
  noteConnection(status === 401 ? "loggedOut" : status >= 502 ? "lost" : "open");
  if (status === 204) return call(path, request, signal);
  if (status === 429 || status >= 502) throw new Unavailable(body);
  if (status !== 200) throw new Refused(body);
  const reply = JSON.parse(body) as { refusal?: Refusal | null };
  if (reply.refusal?.kind === "Unavailable") throw new Unavailable(reply.refusal.message);
  if (reply.refusal) throw new Refused(reply.refusal.message, reply.refusal.hint);
  return reply;
}

let lastReplay: Promise<unknown> = Promise.resolve();

// The server would finish an abandoned replay all the same. So these go one at a time, and those
// that nobody wants any more are dropped before they are sent.
function replay(path: string, request: object, signal?: AbortSignal): Promise<unknown> {
  const reply = lastReplay.then(() => {
    signal?.throwIfAborted();
    return call(path, request);
  });
  lastReplay = reply.catch(() => undefined);
  return reply;
}

/** With `at`, the answers are as of that log position. */
export function asker(signal?: AbortSignal, at: number | null = null): Ask {
  const ask = async (method: string, request: object = {}) => {
    const reply = await (at === null
      ? call(`/api/${method}`, request, signal)
      : replay(`/api/${method}?at=${at}`, request, signal));
    signal?.throwIfAborted();
    return reply;
  };
  return ask as Ask;
}
