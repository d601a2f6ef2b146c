import { expect, test } from "bun:test";
import fc from "fast-check";
import { Tally } from "../../src/jobs/tally.ts";
import { encodeForecast } from "../../src/link/upward.ts";

const forecast = (relay: string, minions: string[], relays: string[] = []) => ({
  forecasts: [encodeForecast({ relay, minions, relays, open: false, sure: true })],
  returns: [],
});
const answer = (minion: string) => ({ forecasts: [], returns: [{ minion, body: Buffer.alloc(0) }] });

test("a job is complete with its last return or forecast and no sooner, in whatever order they come", () => {
  const news = [
    forecast("east", ["web"], ["rack"]),
    forecast("rack", ["db"]),
    forecast("west", []),
    answer("web"),
    answer("db"),
  ];
  fc.assert(
    fc.property(fc.shuffledSubarray(news, { minLength: news.length }), (shuffled) => {
      const tally = new Tally();
      for (const progress of [forecast("", [], ["east", "west"]), ...shuffled]) {
        expect(tally.complete).toBe(false);
        tally.add(progress);
      }
      expect(tally.complete).toBe(true);
    }),
  );
});

test("silent minions and silent relays are named apart", () => {
  const tally = new Tally();
  for (const progress of [forecast("", ["web", "db"], ["east"]), answer("web")]) tally.add(progress);
  expect([tally.silent, tally.silentRelays]).toEqual([["db"], ["east"]]);
});
