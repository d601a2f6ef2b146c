import { expect, test } from "bun:test";
import { eventsKeptBelow, forwardingRule, isReserved, mayBeQuiet, QUIET_TAGS, splitTag } from "../../src/jobs/tags.ts";

test("relays' prefixes come off a tag at any depth", () => {
  expect(splitTag("syndic/a/syndic/b/salt/key")).toEqual({ relays: ["a", "b"], bare: "salt/key" });
  expect(splitTag("app/syndic/a/x")).toEqual({ relays: [], bare: "app/syndic/a/x" });
});

test.each([
  ["salt/job/1/ret/web", true, true],
  ["salt/job/1/new", true, true],
  ["salt/key", true, true],
  ["salt/run/1/ret", true, true],
  ["brine/events/dropped", true, true],
  ["20260101000000000000", true, true],
  ["salt/auth", true, false],
  ["salt/job/1/prog/web/0", false, false],
  ["salt/keyboard", false, false],
  ["salt/minion/web/start", false, false],
])("%s is refused from a minion: %p, and from a relay: %p", (tag, minion, relay) => {
  expect([isReserved(tag, "minion"), isReserved(tag, "relay")]).toEqual([minion, relay]);
});

test("allow beats deny and the quiet list, but not a reserved tag", () => {
  const passes = forwardingRule({ allow: ["salt/*", "app/keep"], deny: ["app/*"] });
  const tags = ["salt/auth", "salt/key", "app/keep", "app/noise", "minion/refresh/web", "other"];
  expect(tags.filter(passes)).toEqual(["salt/auth", "app/keep", "other"]);
});

test("a reactor's tags come off the quiet list, with or without a relay's prefix, unless they are denied", () => {
  const rules = { allow: [], deny: ["minion_start"] };
  const kept = (...wanted: string[]) => QUIET_TAGS.filter((tag) => eventsKeptBelow(rules, wanted).includes(tag));
  expect(kept()).toEqual(QUIET_TAGS);
  expect(kept("*")).toEqual(["minion_start"]);
  for (const glob of ["salt/auth", "syndic/*/salt/auth", "syndic/east/syndic/rack/salt/a*", "*/salt/auth"]) {
    expect([mayBeQuiet(glob), kept(glob)]).toEqual([true, QUIET_TAGS.filter((tag) => tag !== "salt/auth")]);
  }
  expect(["salt/minion/*/start", "app/*", "salt/job/*"].filter(mayBeQuiet)).toEqual([]);
  expect(eventsKeptBelow({ allow: ["*"], deny: [] })).toContain("salt/key");
});
