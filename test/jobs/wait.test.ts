import { expect, test } from "bun:test";
import { absence, describeAbsence } from "../../src/jobs/absence.ts";
import type { JobSource } from "../../src/jobs/job-source.ts";
import { Wait } from "../../src/jobs/wait.ts";
import { encodeForecast, type ForecastParts } from "../../src/link/forecast.ts";
import { ManualClock } from "../flow/manual-clock.ts";

const TIMERS = { timeout: 5, gather_job_timeout: 10, syndic_wait: 3 };
const SINCE = Date.UTC(2026, 0, 1);

/** What reaches the master's log, by the second at which it does. A string is that minion's return. */
type Script = [second: number, news: ForecastParts | string][];

async function play(script: Script, { prolongMs = 0, timeout = TIMERS.timeout, owedUntil = 0 } = {}) {
  const clock = new ManualClock();
  const startMs = clock.now();
  const seconds = (): number => (clock.now() - startMs) / 1000;
  const source: JobSource = {
    async follow(_jid, cursor, waitMs) {
      const nextMs = ((script[cursor]?.[0] ?? Number.POSITIVE_INFINITY) - seconds()) * 1000;
      clock.pass(Math.max(0, Math.min(waitMs, nextMs)));
      const news = script.slice(cursor).flatMap(([second, each]) => (second <= seconds() ? [each] : []));
      return {
        returns: news.flatMap((each) => (typeof each === "string" ? [{ minion: each, body: Buffer.alloc(0) }] : [])),
        forecasts: news.flatMap((each) => (typeof each === "string" ? [] : [encodeForecast({ target: "t", ...each })])),
        cursor: cursor + news.length,
        more: false,
      };
    },
    explain: async ({ relay, targets, ask }) => {
      const minions = targets?.includes("t") ? ["behind"] : [];
      return { below: relay !== "", since: SINCE, minions, whole: true, owed: ask === true && seconds() < owedUntil };
    },
  };
  const wait = new Wait(clock, { ...TIMERS, timeout }, source, "1");
  wait.prolong(prolongMs);
  for (let turns = 0; !wait.done; turns++) {
    expect(turns).toBeLessThan(500);
    await wait.next();
  }
  const reasons = [...wait.tally.absent].map(([id, { reason }]) => [id, reason]);
  return { endedAt: seconds(), ...Object.fromEntries(reasons) };
}

const top = (rest: Partial<ForecastParts>): ForecastParts => ({ relay: "", lease_ms: 15_000, ...rest });
const notice = (relay: string, rest: Partial<ForecastParts> = {}) => ({
  relay,
  notice: true,
  lease_ms: 40_000,
  ...rest,
});

test("a minion that is known to be away costs no wait", async () => {
  const forecast = top({ minions: ["web", "db"], absent: [["db", absence("away")]] });
  expect(
    await play([
      [0, forecast],
      [0.25, "web"],
    ]),
  ).toEqual({ endedAt: 0.25, db: "away" });
});

test("a job is waited for as long as its master keeps speaking", async () => {
  const notices: Script = [5, 35, 65, 95].map((second) => [second, notice("east", { at: second })]);
  const east = { relay: "east", minions: ["web"], lease_ms: 15_000 };
  expect(await play([[0, top({ relays: ["east"] })], [0, east], ...notices, [120, "web"]])).toEqual({ endedAt: 120 });
  expect(await play([[0, top({ relays: ["east"] })], [0, east], ...notices])).toEqual({
    endedAt: 140,
    web: "unreachable",
  });
});

test("returns that queue behind others are waited for, but not for ever", async () => {
  const script: Script = [
    [0, top({ relays: ["east"] })],
    [0, { relay: "east", minions: ["web"], lease_ms: 15_000 }],
  ];
  expect(await play([...script, [90, "web"]], { owedUntil: 90 })).toEqual({ endedAt: 90 });
  expect(await play(script, { owedUntil: 9999 })).toEqual({ endedAt: 600, web: "unreachable" });
});

test("a relay that never answers gets Salt's timers, and its minions are named", async () => {
  expect(await play([[0, top({ relays: ["east"] })]])).toEqual({ endedAt: 15, behind: "unreachable" });
});

test("a silent minion gets all of the caller's timeout, and a lost result none", async () => {
  const told = (reason: "silent" | "lost"): Script => [
    [0, top({ minions: ["web"] })],
    [8, notice("", { absent: [["web", absence(reason)]] })],
  ];
  expect(await play(told("silent"), { timeout: 60 })).toEqual({ endedAt: 70, web: "silent" });
  expect(await play(told("lost"), { timeout: 60 })).toEqual({ endedAt: 8, web: "lost" });
  const back: Script = [
    [30, notice("", { running: ["web"], lease_ms: 100_000 })],
    [100, "web"],
  ];
  expect(await play([...told("silent"), ...back], { timeout: 60 })).toEqual({ endedAt: 100 });
});

test("stock relays are given syndic_wait, or the timeout if nothing has come", async () => {
  expect(
    await play([
      [0, top({ open: true })],
      [1, "web"],
    ]),
  ).toEqual({ endedAt: 3 });
  expect(await play([[0, top({ open: true })]])).toEqual({ endedAt: 5 });
});

test("a minion whose data is stale can still be heard", async () => {
  expect(await play([[0, top({ sweep: Buffer.of(0x80) })]])).toEqual({ endedAt: 1.5 });
});

test("nobody is given up while the master's peers are on their way back", async () => {
  expect(await play([[0, top({ minions: ["web"] })]], { prolongMs: 30_000 })).toEqual({ endedAt: 30, web: "unknown" });
});

test("an absence is worded with Salt's label and its reason, even one from a later release", () => {
  expect(describeAbsence(absence("unreachable", { relay: "east", since: SINCE, kept: true }))).toBe(
    "Minion did not return. [Not connected] Its relay east is unreachable; not connected since 2026-01-01T00:00:00Z. " +
      "The job is kept for it.",
  );
  expect(describeAbsence({ reason: "constructor" })).toBe("Minion did not return. [No response] constructor.");
});
