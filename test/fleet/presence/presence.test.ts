import { beforeEach, describe, expect, test } from "bun:test";
import { SAVE_MS } from "../../../src/fleet/presence/memory.ts";
import { PAIRING_MS } from "../../../src/fleet/presence/site.ts";
import { WARMING_MS_MAX } from "../../../src/fleet/presence/warming.ts";
import { PEER_CLOSED } from "../../../src/flow/connection.ts";
import { pack } from "../../../src/wire/msgpack.ts";
import { type Daemon, type Kind, Master, statesOf } from "./rig.ts";

const ELSEWHERE = "10.0.0.2";

let master: Master;
beforeEach(async () => {
  master = await new Master().start();
});

const pair = (kind?: Kind): [Daemon, Daemon] => [master.daemon("a", kind).start(), master.daemon("b", kind).start()];

async function restart(...daemons: Daemon[]): Promise<void> {
  await master.stop(() => daemons.map((daemon) => daemon.kill()));
  await master.start();
}

describe.each(["zeromq", "tcp", "brine"] as const)("on %s", (kind) => {
  test.each([true, false])("of two at one address, just the killed one is down (requests first: %p)", async (first) => {
    const [a, b] = pair(kind);
    await master.pass(400);
    a.kill(first);
    expect(a.whereabouts).toEqual({
      state: "down",
      since: master.clock.now(),
      cause: PEER_CLOSED,
      brine: kind === "brine",
    });
    expect(b.whereabouts).toMatchObject({ state: "up", since: master.clock.now() - 400, cause: undefined });
  });

  test("a sign-in alone brings nobody up", () => {
    const [a] = pair(kind);
    expect(a.kill().signIn().state).toBe("down");
    const { whereabouts } = master.daemon("new", kind).signIn();
    expect(whereabouts).toMatchObject({ state: "down", since: undefined, cause: "never connected" });
  });

  test("salt-call changes nothing, and casts no doubt beyond its address", async () => {
    const [a, b] = pair(kind);
    const far = master.daemon("far", "zeromq", ELSEWHERE).start().kill();
    const before = [a, b.kill(), far].map(({ whereabouts }) => whereabouts);
    await master.pass(2 * PAIRING_MS);
    const ends = [a.call(), b.call()];
    expect(statesOf(a, b, far)).toBe("up unknown down");
    for (const end of ends) end();
    await master.pass(2 * PAIRING_MS);
    expect([a, b, far].map(({ whereabouts }) => whereabouts)).toEqual(before);
  });

  test("a relay and a minion with one id come and go apart", () => {
    master.relays.set("host", true);
    const [relay, minion] = [master.daemon("host", kind, undefined, "relay").start(), master.daemon("host", kind)];
    expect(statesOf(relay, minion)).toBe("up down");
    expect(statesOf(relay, minion.start())).toBe("up up");
    expect(statesOf(relay.kill(), minion)).toBe("down up");
  });

  test("watchers hear once of one that came back without a pause", async () => {
    const [a] = pair(kind);
    await master.pass(2 * PAIRING_MS);
    master.told.length = 0;
    a.kill().start();
    await master.pass(200);
    expect(master.told).toEqual(["a"]);
  });

  test("warming lasts until those that were up are back, and the others keep their time", async () => {
    const [a, b] = pair(kind);
    const left = b.kill().whereabouts;
    await restart(a);
    await master.pass(4000);
    expect(statesOf(a, b)).toBe(kind === "brine" ? "unknown down" : "unknown unknown");
    a.start();
    await master.pass(200);
    expect(master.presence.warming).toBe(false);
    expect(b.whereabouts).toEqual(left);
  });

  test("one that does not come back is down after 12 s, and not waited for again", async () => {
    const a = master.daemon("a", kind).start();
    await restart(a);
    const since = master.clock.now();
    await master.pass(WARMING_MS_MAX - 200);
    master.told.length = 0;
    expect(a.state).toBe("unknown");
    await master.pass(600);
    expect(master.told).toEqual(["a"]);
    await restart();
    expect(master.presence.warming).toBe(false);
    expect(a.whereabouts).toMatchObject({ state: "down", since, cause: expect.stringContaining("not come back") });
  });
});

test("a Brine id with two stores is up until both links have closed", () => {
  const [old, restored] = [master.daemon("a", "brine").start(), master.daemon("a", "brine").start()];
  expect(old.kill().state).toBe("up");
  expect(restored.kill().state).toBe("down");
});

describe("an anonymous subscription", () => {
  test("whose minion closed its request connection casts doubt on that one alone", async () => {
    const [a, b] = pair();
    const dead = master.daemon("dead").start().kill();
    await master.pass(2 * PAIRING_MS);
    expect(statesOf(a.closeRequests(), b, dead)).toBe("unknown up down");
    expect(statesOf(a, b.kill(), dead)).toBe("unknown unknown down");
    expect(statesOf(a.prove(), b, dead)).toBe("up down down");
  });

  test("that follows a sign-in casts doubt only at its address, and never on a Brine peer", () => {
    const [near, far] = [master.daemon("near"), master.daemon("far", "zeromq", ELSEWHERE)];
    const absent = [near, far, master.daemon("brine", "brine")].map((daemon) => daemon.start().kill());
    const starting = master.daemon("starting").signIn().subscribe();
    expect(statesOf(starting, ...absent, master.daemon("never"))).toBe("unknown unknown down down down");
    expect(statesOf(starting.prove(), ...absent)).toBe("up down down down");
  });

  test("from an address that explains nothing may be anyone's who left before it came", async () => {
    const [a, b] = pair();
    const never = master.daemon("never");
    a.kill();
    await master.pass(200);
    master.told.length = 0;
    const stranger = master.presence.attendance.subscribed(ELSEWHERE, undefined);
    await master.pass(200);
    expect(master.told).toEqual(["a", "never"]);
    expect(statesOf(a, b.kill(), never)).toBe("unknown down unknown");
    stranger.ended(PEER_CLOSED, false);
    expect(statesOf(a, b, never)).toBe("down down down");
  });

  test("from another address than its minion's requests keeps that minion in doubt", async () => {
    master.daemon("dead", "zeromq", ELSEWHERE).start().kill();
    const pooled = master.daemon("pooled").signIn();
    const seat = master.presence.attendance.subscribed(ELSEWHERE, undefined);
    expect(pooled.prove().state).toBe("unknown");
    expect(pooled.closeRequests().state).toBe("unknown");
    seat.ended(PEER_CLOSED, false);
    expect(pooled.state).toBe("down");
  });

  test("that the master closed is not mistaken for that of a neighbour whose request timed out", () => {
    const [a, b] = pair();
    a.unsubscribe(true);
    expect(b.closeRequests().state).toBe("unknown");
  });

  test("of a minion whose key was deleted casts no doubt, and after a restart none beyond its address", async () => {
    const [deleted, neighbour] = pair();
    const dead = master.daemon("dead", "zeromq", ELSEWHERE).start().kill();
    master.revoke(deleted.id);
    expect(neighbour.kill().state).toBe("down");
    master.revoke(neighbour.id);
    await restart(deleted);
    expect([...master.records.keys()]).toEqual(["dead"]);
    deleted.subscribe();
    expect(dead.state).toBe("unknown");
    deleted.hint();
    await master.pass(200);
    expect(dead.state).toBe("down");
  });
});

describe("after a restart", () => {
  test("minions that only hint at their names end the warming once all have subscribed", async () => {
    const [a, b] = pair();
    await restart(a, b);
    a.hint().subscribe();
    b.hint();
    await master.pass(400);
    expect(master.presence.warming).toBe(true);
    b.subscribe();
    await master.pass(200);
    expect(master.presence.warming).toBe(false);
    expect(statesOf(a.kill(), b)).toBe("down up");
  });

  test("minions that say nothing end it by their count, and are unknown until they hint", async () => {
    const [a, b] = pair();
    await restart(a, b);
    a.subscribe();
    b.subscribe();
    await master.pass(200);
    expect([master.presence.warming, statesOf(a, b)]).toEqual([false, "unknown unknown"]);
    expect(statesOf(a.hint(), b.hint())).toBe("up up");
    expect(statesOf(a.kill(), b)).toBe("down up");
  });

  test("a hint from another address, or after a sign-in, brings nobody up", async () => {
    const [a, b] = pair();
    await restart(a, b);
    a.address = ELSEWHERE;
    expect(statesOf(a.subscribe().hint(), b.signIn().subscribe().hint())).toBe("unknown unknown");
  });

  test("a held job is for a late subscriber, unless that may be a Brine peer that was called down", async () => {
    const [a, swapped] = [master.daemon("a").start(), master.daemon("b", "brine", ELSEWHERE).start().kill()];
    await restart(a);
    swapped.kind = "zeromq";
    expect([a.start().seat?.since, swapped.start().seat?.since]).toEqual([0, master.clock.now()]);
  });

  test("a key that came while the master was stopped is waited for, and one that it knew is not", async () => {
    master.daemon("never");
    await restart();
    expect(master.presence.warming).toBe(false);
    await master.stop();
    const added = master.daemon("added");
    await master.start();
    expect([master.presence.warming, added.state]).toEqual([true, "unknown"]);
  });

  test("a record that cannot be read is as good as none", async () => {
    const [a, b] = pair();
    await master.stop();
    master.records.set("a", pack({ minion: { gone: "soon" } })).set("b", Buffer.of(0xc1));
    await master.start();
    expect(statesOf(a, b)).toBe("unknown unknown");
  });
});

test("a storm of sign-ins is written in a few commits, and a write that failed is tried again", async () => {
  master.failing = true;
  for (let index = 0; index < 2500; index++) master.daemon(`m${index}`).start();
  await master.pass(2 * SAVE_MS);
  master.failing = false;
  await master.pass(2 * SAVE_MS);
  expect([master.records.size, master.commits]).toEqual([2500, 3]);
  master.daemon("m0").signIn();
  await master.pass(2 * SAVE_MS);
  expect(master.commits).toBe(3);
});

test("presence events say who is present, and what changed for sure", async () => {
  expect(master.fired).toEqual([]);
  await master.start({ presence_events: true, loop_interval: 10 });
  const [a, b] = [master.daemon("a").start(), master.daemon("b", "brine").start()];
  await master.pass(10_000);
  a.closeRequests();
  await master.pass(10_000);
  b.kill();
  await master.pass(10_000);
  expect(master.fired).toEqual([
    ["salt/presence/change", { new: ["a", "b"], lost: [] }],
    ["salt/presence/present", { present: ["a", "b"] }],
    ["salt/presence/present", { present: ["a", "b"] }],
    ["salt/presence/change", { new: [], lost: ["b"] }],
    ["salt/presence/present", { present: ["a"] }],
  ]);
});
