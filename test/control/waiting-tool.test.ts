import { expect, test } from "bun:test";
import { WaitingTool } from "../../src/control/salt/waiting-tool.ts";
import { Roster } from "../../src/jobs/stock-top/roster.ts";
import { encodeForecast, forecastOf } from "../../src/link/forecast.ts";
import { unpack } from "../../src/wire/msgpack.ts";
import { settled } from "../flow/manual-clock.ts";
import { rig } from "../flow/rig.ts";

const JID = "20260101000000000001";
const TIMERS = { timeout: 5, gather_job_timeout: 10, syndic_wait: 5 };

/** A job for a lower minion, as the next program finds it after a restart in place that lasted past its hold's time. */
async function resumed() {
  const { context, clock } = rig();
  const forecasts = Promise.withResolvers<Buffer[]>();
  const expected: string[] = [];
  const core = {
    store: { forecastsOf: () => forecasts.promise, unreturned: async (_jid, ids) => ids },
    results: { watch: () => () => {} },
    bus: { announce: (_tag, data) => expected.push(...unpack(data).minions) },
    relays: { accepted: (kind) => (kind === "brine" ? ["relay"] : []) },
    keys: new Set(["relay"]),
  };
  const roster = new Roster(context);
  const job = { jid: JID, target: "", fun: "cmd.run", fromCommand: true, timeoutMs: 5000, told: ["web"] };
  const tool = new WaitingTool(context, TIMERS, core, roster, { ...job, publishedAt: clock.steady() - 4000 });
  roster.add(tool);
  clock.pass(0);
  await settled();
  async function readStore() {
    forecasts.resolve([encodeForecast(forecastOf({ relay: "relay", minions: ["web"] }))]);
    await settled();
  }
  return { tool, expected, readStore };
}

test("a hold that fell due during a restart is placed once the store has told who is expected", async () => {
  const { expected, readStore } = await resumed();
  expect(expected).toEqual([]);
  await readStore();
  expect(expected).toEqual(["relay"]);
});

test("no hold is placed for a job that was closed meanwhile, since nothing would release it", async () => {
  const { tool, expected, readStore } = await resumed();
  tool.close();
  await readStore();
  expect(expected).toEqual([]);
});
