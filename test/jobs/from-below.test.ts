import { expect, test } from "bun:test";
import { FromBelow, type FromBelowParts } from "../../src/jobs/from-below.ts";
import { type ForecastParts, forecastOf } from "../../src/link/forecast.ts";

const mapped = (...path: string[]) => ({ path, current: true });
const branches = new Map([
  ["east", [mapped("east"), mapped("east", "oslo")]],
  ["west", [mapped("west"), mapped("west", "reno")]],
]);
const fromBelow = new FromBelow({
  relays: { has: (id: string) => branches.has(id), speaksFor: (relay: string, id: string) => id.startsWith(relay) },
  subtree: { branches: () => branches },
  relayId: "middle",
} as unknown as FromBelowParts);

const fromEast = (parts: Partial<ForecastParts>) =>
  fromBelow.checkForecast("east", forecastOf({ relay: "east", ...parts }));

test("a relay's word counts for its own minions only, in every list", () => {
  const ids = ["east-web", "west-web"];
  const lists = ["minions", "untold", "unlikely", "unseen", "running", "confirmed", "dismissed"];
  const absent = ids.map((id): [string, { reason: string }] => [id, { reason: "away" }]);
  expect(fromEast({ ...Object.fromEntries(lists.map((list) => [list, ids])), absent })).toMatchObject({
    ...Object.fromEntries(lists.map((list) => [list, ["east-web"]])),
    absent: absent.slice(0, 1),
  });
});

test.each(["east", "oslo", "unmapped"])("it may pass on a forecast of %s", (name) => {
  expect(fromEast({ relay: name, watcher: name }).relay).toBe(name);
});

test.each(["", "middle", "west", "reno"])("it may not speak in the name of the master %p", (name) => {
  for (const parts of [{ relay: name }, { watcher: name }])
    expect(() => fromEast(parts)).toThrow("not below its sender");
});
