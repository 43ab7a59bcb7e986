// Who looks, and at which moment.

import { createContext } from "preact";
import { useContext, useEffect, useState } from "preact/hooks";

export interface View {
  user: string;
  admin: boolean;
  /** A position in the past, or null for the latest. */
  at: number | null;
  /** Whether this is a running controller's present, which alone changes and can be changed. */
  present: boolean;
  /** The time that is shown, in ms, unless it is the present. */
  time: number | null;
}

export const ViewContext = createContext<View>({
  user: "",
  admin: false,
  at: null,
  present: true,
  time: null,
});

export const useView = (): View => useContext(ViewContext);

/** The browser's time, which redraws each second if it is `ticking`. */
export function useClock(ticking: boolean): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    if (!ticking) return;
    const timer = setInterval(() => setTick(Date.now()), 1000);
    return () => clearInterval(timer);
  }, [ticking]);
  return Date.now();
}

/** The time that ages and open spans count up to. */
export function useNow(): number {
  const { time } = useView();
  const clock = useClock(time === null);
  return time ?? clock;
}
