import { afterAll, afterEach, beforeAll, beforeEach, expect, test } from "bun:test";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { call, publish, untilStored, warningCount } from "../support/control.ts";
import type { EventReader } from "../support/event-reader.ts";
import { watchBus } from "../support/event-writer.ts";
import { untilLogged } from "../support/logged.ts";
import { describeDaemons } from "../support/suite.ts";

const BURST = 40;
const forward_events = { deny: ["app/*"], allow: ["app/alert/*", "minion/refresh/*"], per_second: 1, burst: BURST };

describeDaemons("what a relay forwards", () => {
  const top = brineTop();
  const relay = brineRelay("relay", top, { brine: { forward_events } });
  let swarm: Swarm;
  let above: EventReader;
  let below: EventReader;

  /** Ends with an event that passes, so that all before it have gone as far as they will. */
  async function fire(minion: number, tags: string[]): Promise<void> {
    await swarm.minions[minion]?.fire(...tags.map((tag) => ({ tag, data: { return: "forged" } })));
    await swarm.minions[0]?.fire({ tag: "the/end", data: {} });
    for (const bus of [above, below]) await bus.waitFor("the/end");
  }
  const among = (bus: EventReader, tags: string[]): string[] => tags.filter((tag) => bus.tagged(tag).length > 0);

  beforeAll(async () => {
    await startBelow(await top.start(), relay);
    swarm = await Swarm.start({ port: relay.retPort, minions: 3 });
  });
  beforeEach(async () => {
    [above, below] = await Promise.all([watchBus(top), watchBus(relay)]);
  });
  afterEach(() => {
    for (const bus of [above, below]) bus.close();
  });
  afterAll(() => swarm.stop());

  test("deny keeps a tag local, and allow wins over deny and over the quiet list", async () => {
    const tags = ["app/debug", "app/alert/disk", "minion/refresh/swarm-1", "minion_ping", "other"];
    await fire(1, tags);
    expect(among(below, tags)).toEqual(tags);
    expect(among(above, tags)).toEqual(["app/alert/disk", "minion/refresh/swarm-1", "other"]);
  });

  test("a minion cannot fire a master's tags or forge a return, though it may report a job's progress", async () => {
    const jid = await publish(top, ["swarm-0"], "swarm.hold");
    const reserved = [
      `salt/job/${jid}/ret/swarm-0`,
      `syndic/relay/salt/job/${jid}/ret/swarm-0`,
      "salt/job/20990101000000000000/new",
      "salt/key",
      "salt/auth",
      "salt/run/1/ret",
      "brine/events/dropped",
    ];
    const ordinary = [`salt/job/${jid}/prog/swarm-1/0`, "salt/keyboard"];
    await fire(1, [...reserved, ...ordinary]);
    for (const bus of [below, above]) expect(among(bus, [...reserved, ...ordinary])).toEqual(ordinary);
    expect(await warningCount(relay, "tags that only a master may use")).toBe(reserved.length);

    await call(top, ["swarm-0"], "test.ping");
    swarm.release();
    expect(await untilStored(top, jid, ["swarm-0"])).toEqual({ "swarm-0": true });
  });

  test("a noisy minion is limited, counted and named, and keeps its returns; the rest are heard", async () => {
    const sent = 1000;
    await fire(2, Array(sent).fill("noise"));
    const forwarded = above.tagged("noise").length;
    expect(below.tagged("noise")).toHaveLength(sent);
    expect(forwarded).toBeWithin(BURST - 2, 2 * BURST);
    expect(await warningCount(relay, "forward_events.per_second")).toBe(sent - forwarded);
    expect((await untilLogged(relay, "forward_events.per_second")).id).toBe("swarm-2");
    expect(await call(top, ["swarm-2"], "test.ping")).toEqual({ "swarm-2": true });
  });
});
