/** The two ends of a restart in place that lie outside a daemon's run. */
import { descriptorsIn, type Estate, packEstate, unpackEstate } from "../../flow/estate.ts";
import { clock } from "../../io/clock.ts";
import { setCloseOnExec } from "../../io/libc.ts";
import { bequeath, stopCatching, takeBequest } from "../../io/program.ts";
import { sleep } from "../../io/timing.ts";
import type { Departure } from "../../roles/daemon.ts";
import { STOP_SIGNALS } from "../signals.ts";

/** For a signal that was caught just now to reach its handler. */
const SIGNAL_MS = 2;

/** Call before any child is started. What it gives has the estate for one call, so that its memory is freed. */
export function inherit(): () => Estate | undefined {
  const bequest = takeBequest();
  const estates = bequest ? [unpackEstate(bequest)] : [];
  for (const descriptor of estates.flatMap(descriptorsIn)) setCloseOnExec(descriptor, true);
  return estates.pop.bind(estates);
}

/** For just before the program is replaced. A later signal ends the process. */
export async function isToldToStop(stop: Promise<void>): Promise<boolean> {
  stopCatching(STOP_SIGNALS);
  return Promise.race([stop.then(() => true), sleep(clock, SIGNAL_MS).then(() => false)]);
}

/** Returns only if the daemon has been told to stop meanwhile. */
export async function depart(departure: Departure, executable: string, stop: Promise<void>): Promise<void> {
  if (await isToldToStop(stop)) return departure.abandon();
  const estate = departure.estate();
  bequeath(executable, packEstate(estate), descriptorsIn(estate));
}
