// A small `max_event_size` stands in for a fleet whose ids alone pass the default.
import { afterAll, beforeAll, expect, test } from "bun:test";
import { startSwarm } from "../../bench/hosts.ts";
import type { Swarm } from "../../bench/swarm/swarm.ts";
import { printedJson } from "../support/command.ts";
import { MasterHost } from "../support/master-host.ts";
import { describeWithSalt } from "../support/suite.ts";

const RELEASE = "3008.4";
const NEW = /^salt\/job\/\w+\/new$/;

await describeWithSalt("a job with more ids than an event holds", [RELEASE], () => {
  let master: MasterHost;
  let swarm: Swarm;

  beforeAll(async () => {
    master = await new MasterHost({ software: "brine", settings: { max_event_size: 2000 } }).start();
    swarm = await startSwarm(master, { minions: 40, prefix: "m".repeat(60) });
  });
  afterAll(() => swarm.stop());

  for (const [name, target] of [
    ["glob", () => ["m*"]],
    ["list", () => ["-L", swarm.ids.join()]],
  ] as const) {
    test(`the salt command prints each minion of a ${name}, and no other`, async () => {
      using bus = await master.events();
      const outcome = await master.stock(RELEASE, "salt", ["--out=json", "-t", "60", ...target(), "test.ping"]);
      expect(printedJson(outcome)).toEqual(Object.fromEntries(swarm.ids.map((id) => [id, true])));
      expect(outcome.code).toBe(0);
      const { data } = await bus.waitFor(NEW);
      expect(data).toMatchObject({ minion_count: 40, missing: [], fun: "test.ping" });
      expect(swarm.ids).toEqual(expect.arrayContaining(data.minions as string[]));
    });
  }
});
