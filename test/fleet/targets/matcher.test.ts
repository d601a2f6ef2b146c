import { expect, setDefaultTimeout, test } from "bun:test";
import type { DataKind } from "../../../src/fleet/minion-data.ts";
import { Matcher } from "../../../src/fleet/targets/matcher.ts";
import { TargetError } from "../../../src/fleet/targets/target.ts";
import { system } from "../../../src/io/system.ts";
import type { StoredRecord } from "../../../src/store/store.ts";
import { pack } from "../../../src/wire/msgpack.ts";
import { candidates, target } from "./samples.ts";

setDefaultTimeout(120_000);

type Data = (kind: DataKind, id: string) => object | undefined;

const FLEET = Array.from({ length: 50_000 }, (_, index) => `web-${index}.example.com`);

/** Pillar comes in shorter pages than grains. */
function rig(data: Data = () => undefined) {
  const seen = { turns: 0, reads: 0 };
  const soon = (run: () => void): void => {
    seen.turns++;
    setImmediate(run);
  };
  async function page(kind: DataKind, ids: readonly string[], from: number) {
    seen.reads++;
    const names = ids.slice(from, from + (kind === "grains" ? 1000 : 2));
    const records = names.flatMap((id): StoredRecord[] => (data(kind, id) ? [[id, pack(data(kind, id))]] : []));
    return { records, read: names.length };
  }
  return { seen, matcher: new Matcher({ io: { ...system, clock: { ...system.clock, soon } } }, { page }) };
}

test("minions are sorted by what is known of them", async () => {
  const grains = new Map(
    Object.entries({ web1: { os: "X" }, web2: { os: "Y" }, web4: { os: "Y" }, web5: { os: "Y" } }),
  );
  const pillar = new Map(Object.entries({ web2: {}, web5: { role: "db" } }));
  const { matcher } = rig((kind, id) => (kind === "grains" ? grains : pillar).get(id));
  const parsed = target("compound", "lb or web* and ( G@os:x or I@role:db )");
  const fleet = candidates(["db", "lb", "web1", "web2", "web3", "web4", "web5"]);
  expect(await matcher.withData(parsed, fleet)).toEqual({
    sure: ["lb"],
    likely: ["web1", "web5"],
    unlikely: ["web2"],
    untold: ["web3", "web4"],
  });
  expect((await matcher.byId(parsed, fleet)).untold).toHaveLength(5);
  expect(await matcher.canMatch(parsed, candidates(["db", "web9"]))).toBe(true);
  expect(await matcher.canMatch(parsed, candidates(["db"]))).toBe(false);
});

test("a ping costs no turn of the loop and no read", async () => {
  const { matcher, seen } = rig();
  expect((await matcher.withData(target("list", [FLEET[7], "gone"]), candidates(FLEET))).sure).toEqual(
    FLEET.slice(7, 8),
  );
  expect((await matcher.withData(target("glob", "*"), candidates(FLEET.slice(0, 1000)))).sure).toHaveLength(1000);
  expect(seen).toEqual({ turns: 0, reads: 0 });
});

test.each([
  ["glob", "*9.example.*", 5000],
  ["list", FLEET, 50_000],
  ["pcre", "(?!db).*9\\.", 5000],
  ["grain", "os:x", 50_000],
  ["ipcidr", "10.0.0.0/8", 50_000],
  ["compound", `${FLEET.slice(0, 4000).join(" or ")} or db*`, 4000],
])("a %s target on 50,000 minions leaves the loop free", async (type, tgt, count) => {
  const { matcher, seen } = rig(() => ({ os: "X", ipv4: ["10.1.1.1"] }));
  const { sure, likely } = await matcher.withData(target(type, tgt), candidates(FLEET));
  expect(sure.length + likely.length).toBe(count);
  expect(seen.turns).toBeGreaterThanOrEqual(4);
});

test("many small matches at once share the slices", async () => {
  const { matcher, seen } = rig();
  const relays = Array.from({ length: 100 }, (_, index) => candidates(FLEET.slice(index * 500, (index + 1) * 500)));
  const found = await Promise.all(relays.map((relay) => matcher.byId(target("glob", "*"), relay)));
  expect(found.flatMap(({ sure }) => sure)).toEqual(FLEET);
  expect(seen.turns).toBeGreaterThanOrEqual(4);
});

test("a ping does not wait for a long match to end", async () => {
  const { matcher, seen } = rig();
  const long = matcher.byId(target("pcre", ".*.*x$"), candidates(FLEET.slice(0, 5000)));
  await matcher.byId(target("glob", "a"), candidates(["a"]));
  const turnsForPing = seen.turns;
  await long;
  expect(turnsForPing).toBeLessThan(5);
  expect(seen.turns).toBeGreaterThan(10);
});

test.each([
  ["pcre", "(.*)*x$|w", 'against the minion "web-0.example.com"'],
  ["pcre", "(?:){4000000000}|w", "takes too long"],
  ["pcre", ".*.*.*.*!", "against this many minions"],
  ["grain_pcre", "os:(x+x+)+y", "against the minion"],
  ["grain", `${"*:".repeat(40)}y`, "takes too long"],
  ["compound", `${"*!* or ".repeat(4000)}x`, "against this many minions"],
])("the hostile %s target %# ends with an error", async (type, tgt, message) => {
  const nested = { "*": { "*": { "*": { "*": { "*": { "*": { a: 1 } } } } } } };
  const { matcher } = rig(() => ({ os: "x".repeat(40), ...nested }));
  const outcome = await matcher.withData(target(type, tgt), candidates(FLEET)).catch((error) => error);
  expect(outcome).toBeInstanceOf(TargetError);
  expect(outcome.message).toContain(message);
});
