import { afterAll, beforeAll, expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { brineRelay, brineTop } from "../support/brine-hosts.ts";
import { publish, statusOf, storedReturns, untilStored, untilWarned, warningCount } from "../support/control.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

const RETURN_BYTES = 100_000;

// One story, since a job is pruned early only after 45 seconds.
describeDaemons("a relay's store, as it fills during an outage", () => {
  const top = brineTop();
  const relay = brineRelay("relay", top, { brine: { store_limit: "4MiB" } });
  const owed: string[] = [];
  let delivered: string;
  let held: string;
  let swarm: Swarm;

  async function fillTo(share: number): Promise<void> {
    for (let { store } = await statusOf(relay); store.bytes < share * store.limit; { store } = await statusOf(relay)) {
      owed.push(await publish(relay, ["swarm-0"], "swarm.bytes", [RETURN_BYTES], 10));
      await untilStored(relay, owed.at(-1) ?? "", ["swarm-0"]);
    }
  }

  beforeAll(async () => {
    await top.start();
    await relay.start();
    swarm = await Swarm.start({ port: relay.retPort, minions: 2, replySeconds: [1, 1], tries: 300 });
    delivered = await publish(top, ["swarm-0"], "swarm.bytes", [15 * RETURN_BYTES], 10);
    await untilStored(top, delivered, ["swarm-0"]);
    await top.stop();
  });
  afterAll(() => swarm.stop());

  test("warns before anything is pruned or refused", async () => {
    await fillTo(0.7);
    await untilWarned(relay, "the store is filling up");
    expect(await storedReturns(relay, delivered)).toBeDefined();
    held = await publish(relay, ["swarm-1"], "swarm.hold");
  });

  test("refuses new jobs, and still takes the return of one that is running", async () => {
    await fillTo(0.9);
    const outcome = await relay.exec(["*", "test.ping"]);
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining("nearly full") });
    const body = { cmd: "_return", jid: held, fun: "swarm.hold", return: randomBytes(5 * RETURN_BYTES) };
    expect(await swarm.minions[1]?.send([body])).toBe(true);
  });

  test("withholds replies until it has pruned what was delivered, and prunes nothing that is owed", async () => {
    const late = swarm.minions[0]?.send([{ cmd: "_return", jid: held, fun: "swarm.hold", return: "late" }]);
    await untilWarned(relay, "stopped acknowledging returns");
    await until("the delivered job to go", async () => !(await storedReturns(relay, delivered)), 120_000);
    expect(await late).toBe(true);
    expect(await warningCount(relay, "pruned delivered jobs early")).toBe(1);

    await top.start();
    for (const jid of owed) expect((await untilStored(top, jid, ["swarm-0"]))["swarm-0"]).toHaveLength(RETURN_BYTES);
    expect((await untilStored(top, held, swarm.ids))["swarm-0"]).toBe("late");
  });
});
