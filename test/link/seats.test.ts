import { expect, test } from "bun:test";
import type { Connection } from "../../src/flow/connection.ts";
import type { Io } from "../../src/io/io.ts";
import { FileShares } from "../../src/link/down/capacity/file-shares.ts";
import { type SeatParts, Seats } from "../../src/link/down/capacity/seats.ts";
import type { Verdict } from "../../src/link/down/key-authority.ts";
import { Warnings } from "../../src/observe/warnings.ts";
import { ManualClock } from "../flow/manual-clock.ts";

type Sighting = ReturnType<SeatParts["presence"]["ofMinion"]>;

const NEVER_SEEN: Sighting = { state: "down", since: undefined };
const quiet = { debug() {}, info() {}, warn() {}, error() {} };

/** It has 100 seats and 4 spare ones. Each minion's address is its id. */
function rig(subscriptions: number, minionsMax = 0) {
  const clock = new ManualClock();
  const shares = new FileShares();
  shares.divide(300);
  const counts = { subscriptions, links: 0 };
  const seen = new Map<string, Sighting>();
  const presence = { warming: false, ofMinion: (id: string) => seen.get(id) ?? NEVER_SEEN, ofRelay: () => NEVER_SEEN };
  const seats = new Seats(
    { io: { clock } as unknown as Io, warnings: new Warnings(quiet, clock) },
    shares,
    {
      presence,
      keys: seen,
      relays: new Set(["relay"]),
      subscriptions: () => counts.subscriptions,
      links: () => counts.links,
    },
    minionsMax,
  );
  async function signIn(id: string, verdict: Verdict = "accepted"): Promise<boolean> {
    return (await seats.admitSignIn(id, id, async () => verdict)) !== undefined;
  }
  function subscribe(id: string): boolean {
    const admitted = seats.admitsSubscriber({ pipe: { remote: `${id}:1` }, close() {} } as unknown as Connection);
    if (admitted) counts.subscriptions++;
    return admitted;
  }
  return { clock, counts, seen, presence, seats, signIn, subscribe };
}

test("the shares never come to more than the limit", () => {
  const shares = new FileShares();
  for (const limit of [128, 1024, 20_000, 524_288]) {
    shares.divide(limit);
    expect(2 * (shares.seats + shares.spareSeats)).toBeLessThan(shares.connections);
    expect(shares.connections).toBeLessThan(limit - 64);
  }
  shares.divide(20_000);
  expect(shares.seats).toBe(9068);
});

test("the last seat is kept for the minion that signed in for it, but not for ever", async () => {
  const { clock, signIn, subscribe } = rig(99);
  expect(await Promise.all([signIn("first"), signIn("second")])).toEqual([true, false]);
  expect(subscribe("silent")).toBe(false);
  clock.pass(30_000);
  expect([await signIn("second"), subscribe("second"), await signIn("first")]).toEqual([true, true, false]);
});

test("a key that is not accepted, or cannot be judged, keeps no seat", async () => {
  const { seats, signIn } = rig(99);
  await signIn("pending", "pending");
  await expect(seats.admitSignIn("broken", "", () => Promise.reject(new Error("no disk")))).rejects.toThrow("no disk");
  expect(await signIn("next")).toBe(true);
});

test("two Brine peers take one seat", async () => {
  const { counts, seen, signIn } = rig(98);
  for (const id of ["a", "b", "c"]) {
    expect(await signIn(id)).toBe(true);
    counts.links++;
    seen.set(id, { state: "up", since: 0 });
  }
  expect(await signIn("d")).toBe(false);
});

test("a Brine peer that skips the sign-in needs a seat too, unless it has one", async () => {
  const { seen, seats, signIn } = rig(98);
  seen.set("linked", { state: "up", since: 0 });
  seen.set("silent", { state: "unknown", since: undefined });
  await signIn("signed");
  const admitted = ["last", "late", "silent", "signed", "linked", "relay"].filter((id) => seats.admitsPeer(id, id));
  expect(admitted).toEqual(["last", "signed", "linked", "relay"]);
});

test("spare seats go to salt-call, relays and minions that have just left, until they run out", async () => {
  const { clock, seen, signIn, subscribe } = rig(100);
  seen.set("gone", { state: "down", since: clock.now() - 30_000 });
  expect(await signIn("gone")).toBe(false);
  seen.set("caller", { state: "up", since: 0 });
  for (const id of ["back", "too", "late"]) seen.set(id, { state: "down", since: clock.now() });
  for (const id of ["caller", "relay", "back", "too"]) expect([await signIn(id), subscribe(id)]).toEqual([true, true]);
  expect([await signIn("late"), await signIn("caller"), subscribe("caller")]).toEqual([false, true, false]);
});

test("a minion that may own a nameless subscription can sign in, but gains no seat by that", async () => {
  const { seen, presence, signIn, subscribe } = rig(99);
  expect([subscribe("early"), await signIn("early")]).toEqual([true, true]);
  seen.set("silent", { state: "unknown", since: undefined });
  expect([await signIn("silent"), subscribe("silent")]).toEqual([true, false]);
  presence.warming = true;
  expect(await signIn("silent")).toBe(false);
});

test("max_minions counts stock and Brine peers alike, and spares one that is connected", async () => {
  const { counts, seen, signIn, subscribe } = rig(1, 3);
  counts.links = 1;
  expect([await signIn("third"), await signIn("fourth"), subscribe("third")]).toEqual([true, false, true]);
  seen.set("third", { state: "up", since: undefined });
  expect([await signIn("third"), await signIn("relay"), subscribe("fourth")]).toEqual([true, false, false]);
});
