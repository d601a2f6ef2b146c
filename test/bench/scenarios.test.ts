// The scenarios at tiny sizes. Their checks must hold; their goals for time and memory are not looked at.
import { expect, test } from "bun:test";
import type { Report } from "../../bench/scenario.ts";
import { chaos } from "../../bench/scenarios/chaos.ts";
import { outage } from "../../bench/scenarios/outage.ts";
import { pillar } from "../../bench/scenarios/pillar.ts";
import { readers } from "../../bench/scenarios/readers.ts";
import { describeDaemons, describeWithSalt } from "../support/suite.ts";

const failed = ({ checks }: Report): string[] => Object.keys(checks).filter((claim) => !checks[claim]);

describeDaemons("benchmark scenarios", () => {
  test("kills and cuts lose no return and double none", async () => {
    const report = await chaos.run({ minions: 15, relays: 2, faults: 6, seed: 1, transport: "zeromq" });
    expect(failed(report)).toEqual([]);
  });

  test("readers that never read cost a healthy one no return", async () => {
    const report = await readers.run({ readers: 5, events: 10_000, minions: 10, memoryMib: 16, transport: "zeromq" });
    expect(failed(report)).toEqual([]);
  });

  test("a relay delivers what it took during an outage", async () => {
    expect(failed(await outage.run({ returns: 2000, minions: 20, transport: "tcp" }))).toEqual([]);
  });
});

await describeWithSalt("the pillar scenario", ["3008.4"], () => {
  test("gets the same pillars from both masters", async () => {
    expect(failed(await pillar.run({ minions: 4, rounds: 1, laps: 2, transport: "zeromq" }))).toEqual([]);
  });
});
