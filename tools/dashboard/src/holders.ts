// The pods that hold a booking, and what they use of it.

import { sum } from "./format";
import { delay, type Query, useQuery } from "./query";
import type { Holder, HoldersReply, HoldersRequest } from "./records";

/** Use is no event, so it is asked for again and again. */
const SAMPLE_MS = 3000;

export const MEASURED = ["gpu", "cpu", "memory"] as const;
type Measured = (typeof MEASURED)[number];

/** Loads again when `position` changes. The answer says which nodes it is for. */
export function useHolders(
  request: Partial<HoldersRequest>,
  position: number,
): Query<HoldersReply & { nodes?: string[] }> {
  const { nodes } = request;
  return useQuery(
    [request, position],
    // No names would mean all nodes.
    async (ask) =>
      nodes?.length === 0
        ? { holders: [], more: false }
        : { ...(await ask("holders", request)), nodes },
    () => delay(SAMPLE_MS),
  );
}

export function askedOf(holders: Holder[], resource: Measured): number {
  return sum(holders.map(({ asked }) => asked[resource]));
}

/** Null if none of them is measured. */
export function usedOf(holders: Holder[], resource: Measured | "gpuMemory"): number | null {
  const figures = holders.flatMap((holder) => holder[resource] ?? []);
  return figures.length > 0 ? sum(figures) : null;
}
