// The address after "#": a page, its filters, and the moment that is shown.

import { Store, useStore } from "./store";

export interface Route {
  path: string;
  params: URLSearchParams;
}

/** Null and "" remove a parameter. */
export type Params = Record<string, string | number | null>;

function parse(): Route {
  const [, path, query] = /^#?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { path: path && path !== "/" ? path : "/jobs", params: new URLSearchParams(query) };
}

const route = new Store(parse());
addEventListener("hashchange", () => route.set(parse()));

export const useRoute = (): Route => useStore(route);

function hashOf(path: string, base: URLSearchParams, changes: Params): string {
  const params = new URLSearchParams(base);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === "") params.delete(name);
    else params.set(name, String(value));
  }
  const query = params.toString();
  return `#${path}${query && `?${query}`}`;
}

/** Another page, at the same moment. */
export function linkTo(path: string, params: Params = {}): string {
  const now = route.value.params;
  const moment = { at: now.get("at"), time: now.get("time") };
  return hashOf(path, new URLSearchParams(), { ...params, ...moment });
}

/** This page, with some parameters changed. */
export function linkWith(changes: Params): string {
  return hashOf(route.value.path, route.value.params, changes);
}

/** As following `linkWith`, but adds nothing to the browser's history. */
export function setParams(changes: Params): void {
  history.replaceState(null, "", linkWith(changes));
  route.set(parse());
}

export function wholeNumber(text: string | null | undefined): number | null {
  return text && /^\d{1,15}$/.test(text) ? Number(text) : null;
}
