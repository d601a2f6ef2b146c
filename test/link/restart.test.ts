import { expect, setDefaultTimeout, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { obstacleTo, SavedLink } from "../../src/link/brine/saved.ts";
import { linked } from "./linked.ts";

// These encrypt many megabytes, which takes a loaded machine long.
setDefaultTimeout(120_000);

const MESSAGES = { events: randomBytes(10), returns: randomBytes(200_000), backlog: randomBytes(1_500_000) };

const cases = [2, 3].flatMap((version) => {
  return [["below"], ["above"], ["below", "above"]].map((ends) => [version, ends as ("below" | "above")[]] as const);
});

test.each(cases)("at version %d, a restart of %j at any moment loses and doubles nothing", async (version, ends) => {
  for (let rounds = 0; rounds < 6; rounds++) {
    const link = linked({ offer: { version } });
    for (const [lane, message] of Object.entries(MESSAGES)) await link.below.send(lane as "events", message);
    for (let round = 0; round < rounds; round++) await link.carryOnce();
    // Half a frame has arrived, and the kernel takes nothing more.
    const written = link.below.written();
    link.above.connection.data(written.subarray(0, written.length >> 1));
    link.below.pipe.writes.push(written.subarray(written.length >> 1));
    for (const { pipe } of [link.below, link.above]) pipe.room = 0;
    for (const which of ends) link[which] = link.restart(which);
    const { below, above } = link;
    for (const { pipe } of [below, above]) pipe.makeRoom();

    await link.carry();
    const arrived = above.messages.map(([lane], index) => [lane, above.bodies[index]]);
    expect(arrived).toHaveLength(3);
    expect(Object.fromEntries(arrived)).toEqual(MESSAGES);
    for (const lane of Object.keys(MESSAGES)) above.link.acknowledge(lane as "events", 1, []);
    await link.carry();
    expect(below.acknowledged).toHaveLength(3);
    for (const end of [below, above]) {
      expect([end.connection.open, end.link.idle, end.quotas.links.bytes]).toEqual([true, true, 0]);
    }
  }
});

test("a link does not go on with other settings, in an earlier release, or on another clock", () => {
  const { below } = linked();
  const saved = SavedLink.parse(below.link.save()?.state);
  const { offer } = saved;
  const obstacle = (now: object) => obstacleTo(saved, offer, { ...offer, ...now }, below.clock);
  expect(obstacle({ version: offer.version + 1, release: "later", credit: 1 })).toBeUndefined();
  expect(obstacle({ item_bytes: 1000 })).toMatch(/settings/);
  expect(obstacle({ store: "2".repeat(32) })).toMatch(/settings/);
  expect(obstacle({ version: 2 })).toMatch(/version/);
  saved.traffic.clockSkew += 2000;
  expect(obstacle({})).toMatch(/clock/);
});
