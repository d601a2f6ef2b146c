/** Breaks a tree's hosts and links in an order drawn from a seed, and mends each a moment later. */
import { Prng } from "../test/sim/world/prng.ts";
import type { MasterHost } from "../test/support/master-host.ts";
import type { CuttableLink } from "./proxy.ts";

const GAP_MS_MAX = 2_000;
const DURATION_MS_MAX = 3_000;

export interface Tree {
  top: MasterHost;
  relays: { host: MasterHost; link: CuttableLink }[];
}

export interface Fault {
  kind: "kill" | "cut";
  victim: MasterHost;
  /** Faults on different parts overlap. One on a part that is still broken waits its turn. */
  parts: object[];
  gapMs: number;
  /** Resolves once it is mended. */
  strike(): Promise<void>;
}

async function killFor(host: MasterHost, ms: number): Promise<void> {
  if (!host.daemon.running) throw new Error(`${host.id} ended by itself`);
  host.kill("SIGKILL");
  await host.stop();
  await Bun.sleep(ms);
  await host.launch();
}

/** A freeze comes first, so that the cut swallows returns and acknowledgements that were on their way. */
export async function cutFor(links: CuttableLink[], frozenMs: number, cutMs: number): Promise<void> {
  for (const link of links) link.freeze();
  await Bun.sleep(frozenMs);
  for (const link of links) link.cut();
  await Bun.sleep(cutMs);
  for (const link of links) link.heal();
}

export function planFaults({ top, relays }: Tree, count: number, seed: number): Fault[] {
  const random = new Prng(seed);
  return Array.from({ length: count }, (): Fault => {
    const cutOff = random.chance(1 / 3) ? undefined : random.pick(relays);
    const victim = cutOff?.host ?? top;
    const gapMs = random.integer(0, GAP_MS_MAX);
    const ms = random.integer(0, DURATION_MS_MAX);
    if (random.chance(0.6)) return { kind: "kill", victim, parts: [victim], gapMs, strike: () => killFor(victim, ms) };
    const links = (cutOff ? [cutOff] : relays).map(({ link }) => link);
    const frozenMs = random.integer(0, ms);
    return { kind: "cut", victim, parts: links, gapMs, strike: () => cutFor(links, frozenMs, ms - frozenMs) };
  });
}

/** Resolves when the last fault is mended. */
export async function inflict(faults: Fault[], beforeEach: (fault: Fault) => void): Promise<void> {
  const mended = new Map<object, Promise<void>>();
  for (const fault of faults) {
    await Promise.all(fault.parts.map((part) => mended.get(part)));
    await Bun.sleep(fault.gapMs);
    beforeEach(fault);
    const mending = fault.strike();
    // A failure is thrown where it is next awaited.
    mending.catch(() => {});
    for (const part of fault.parts) mended.set(part, mending);
  }
  await Promise.all(mended.values());
}
