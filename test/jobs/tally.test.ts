import { expect, test } from "bun:test";
import fc from "fast-check";
import { absence } from "../../src/jobs/absence.ts";
import { Tally } from "../../src/jobs/tally.ts";
import { decodeForecast, encodeForecast, type ForecastParts } from "../../src/link/forecast.ts";

type News = ForecastParts | string;

const AWAY = absence("away", { since: 1000 });

/** A string is that minion's return. */
function tell(tally: Tally, ...news: News[]): Tally {
  for (const each of news) {
    if (typeof each === "string") tally.addReturn(each);
    else tally.addForecast(decodeForecast(encodeForecast({ target: "t", ...each })));
    tally.giveUp(0, () => 0);
  }
  return tally;
}

const inAnyOrder = (news: News[], check: (shuffled: News[]) => void) =>
  fc.assert(fc.property(fc.shuffledSubarray(news, { minLength: news.length }), check));

const TOP = { relay: "", relays: ["east", "west"] };

test("a job is complete with its last return or forecast and no sooner, in whatever order they come", () => {
  const east = { relay: "east", minions: ["web"], relays: ["rack"] };
  inAnyOrder([east, { relay: "rack", minions: ["db"] }, { relay: "west" }, "web", "db"], (shuffled) => {
    const tally = new Tally();
    for (const news of [TOP, ...shuffled]) {
      expect(tally.complete).toBe(false);
      tell(tally, news);
    }
    expect(tally.complete).toBe(true);
  });
});

test("with two paths to a minion, an absence needs both to agree, and one return settles it", () => {
  const east: News = {
    relay: "east",
    minions: ["web", "db"],
    absent: [
      ["web", AWAY],
      ["db", AWAY],
    ],
  };
  const west: News = { relay: "west", minions: ["web", "db"], absent: [["db", AWAY]] };
  inAnyOrder([east, west], (shuffled) => {
    const tally = tell(new Tally(), TOP, ...shuffled);
    expect([[...tally.absent.keys()], tally.complete]).toEqual([["db"], false]);
    expect(tell(tally, "web").complete).toBe(true);
  });
});

test("a minion that returns after it was given up has one outcome", () => {
  const tally = tell(new Tally(), { relay: "", minions: ["web"], absent: [["web", AWAY]] }, "web");
  expect([[...tally.returned], tally.absent.size]).toEqual([["web"], 0]);
});

test("minions that may not match are waited for until they have been asked, and leave no trace if they do not", () => {
  const tally = tell(new Tally(), { relay: "", untold: ["new"], unlikely: ["stale", "other"] });
  expect([...tally.pending()]).toEqual([["new", absence("untold")]]);
  tell(tally, { relay: "", notice: true, confirmed: ["stale"], dismissed: ["new", "other"] });
  expect([tally.complete, tally.expectedCount]).toEqual([false, 1]);
  expect([tell(tally, "stale").complete, tally.absent.size]).toEqual([true, 0]);
});

test("a job that comes again with other targets waits for each relay again, even for an older one", () => {
  const tally = tell(new Tally(), TOP, { relay: "east" }, { relay: "west", target: "" });
  expect(tally.complete).toBe(true);
  expect(tell(tally, { ...TOP, target: "u" }, { relay: "east" }).awaitedRelays).toEqual(["east", "west"]);
  expect(tell(tally, { relay: "east", target: "u" }, { relay: "west", target: "" }).complete).toBe(true);
});

test("an older relay that could not match the target makes no claim on its minions", () => {
  const tally = tell(new Tally(), { relay: "east", minions: ["web"], sure: false });
  expect(tally.claims.get("web")).toMatchObject([{ match: "untold" }]);
});
