import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import fc from "fast-check";
import { isTargeted } from "../../../src/exec/match.ts";
import { readSaltCache } from "../../../src/fleet/salt-data-cache.ts";
import type { Verdict } from "../../../src/fleet/targets/logic.ts";
import { expandNodegroups, matchCall, TargetError, targetOf } from "../../../src/fleet/targets/target.ts";
import { files } from "../../../src/io/files.ts";
import { Fields } from "../../../src/wire/fields.ts";
import { pack, spliceMap } from "../../../src/wire/msgpack.ts";
import { RELEASES } from "../../support/releases.ts";
import { scratchFolder } from "../../support/scratch.ts";
import { stockProgram } from "../../support/stock.ts";
import { describeWithSalt } from "../../support/suite.ts";
import { Reference } from "../../wire/reference.ts";
import { type Minion, minion, TARGETS } from "./generated.ts";
import { type Addressed, jobOf, target } from "./samples.ts";

const seed = Number(process.env.BRINE_SEED ?? 4505);
const numRuns = process.env.BRINE_MATRIX === "full" ? 4000 : 600;
const minions = fc.sample(minion, { seed, numRuns: 25 });

const named = (id: string, grains = {}, pillar = {}): Minion => ({ id, grains: pack(grains), pillar: pack(pillar) });

/** As the matcher comes to them: by id, and then by only the fields that the target asks for. */
function verdictsOn(job: Addressed): Verdict[] {
  try {
    const parsed = targetOf(jobOf(job));
    return minions.map((each) => {
      if (parsed.ids?.has(each.id) === false) return false;
      const data = parsed.needs.map(([kind, fields]) => {
        const picked = [...new Fields(each[kind], kind)].filter(([name]) => fields?.includes(name));
        return [kind, fields ? spliceMap(picked) : each[kind]];
      });
      return parsed.judge(each.id, []) ?? parsed.judge(each.id, [], Object.fromEntries(data));
    });
  } catch (error) {
    if (error instanceof TargetError) return minions.map(() => false);
    throw error;
  }
}

await describeWithSalt("beside the matchers of every stock release", RELEASES, () => {
  let references: Reference[];
  const askAll = <Value>(name: string, ...args: unknown[]) =>
    Promise.all(references.map((reference) => reference.call<Value>(name, ...args)));

  beforeAll(() => {
    const script = join(import.meta.dir, "stock-reference.py");
    references = RELEASES.map((release) => new Reference([stockProgram(release, "python"), script, scratchFolder()]));
  });
  afterAll(() => Promise.all(references.map((reference) => reference.stop())));

  test.each(Object.entries(TARGETS))("generated %s targets get no wrong verdict, and few get none", async (_, made) => {
    const jobs = fc.sample(made, { seed, numRuns });
    const ours = jobs.map(verdictsOn);
    const wrong = (await askAll<boolean[][]>("match", jobs, minions)).flatMap((theirs, release) =>
      jobs.flatMap((job, index) => {
        const at = ours[index]?.findIndex((verdict, each) => verdict === !theirs[index]?.[each]) ?? -1;
        return at < 0 ? [] : [{ release: RELEASES[release], job, id: minions[at]?.id, ours: ours[index]?.[at] }];
      }),
    );
    expect(wrong.slice(0, 10)).toEqual([]);
    const share = (verdict: Verdict) => ours.flat().filter((each) => each === verdict).length / ours.flat().length;
    expect(share(true)).toBeGreaterThan(0.005);
    expect(share(undefined)).toBeLessThan(0.15);
  });

  test("every release answers the question whether it matches as it would take the job", async () => {
    const grains = { "a=b": "c", os: "Red Hat", time: "12:30", ipv4: ["10.0.0.1"] };
    const jobs: Addressed[] = [
      ...["a=b:c", "a=b:d", "os:red *", "time:12:30"].map((tgt) => ({ tgt_type: "grain", tgt })),
      { tgt_type: "grain", tgt: "time|12:30", delimiter: "|" },
      { tgt_type: "grain_pcre", tgt: "os=r.d", delimiter: "=" },
      { tgt_type: "pillar", tgt: "role:db" },
      { tgt_type: "pillar_pcre", tgt: "role:d.", delimiter: "|" },
      ...["10.0.0.0/8", "::1"].map((tgt) => ({ tgt_type: "ipcidr", tgt })),
      ...[["G@os:Red Hat", "and", "x=*"], "x=1 and not G@a=b:c"].map((tgt) => ({ tgt_type: "compound", tgt })),
      ...["glob", "list", "pcre"].map((tgt_type) => ({ tgt_type, tgt: "x=1" })),
    ];
    const asked = named("x=1", grains);
    const expected = jobs.map((job) => isTargeted(jobOf(job), { id: asked.id, grains }));
    expect(expected.filter(Boolean)).toHaveLength(10);
    const calls = jobs.map((job) => matchCall(jobOf(job)));
    expect(await askAll("call", calls, asked)).toEqual(RELEASES.map(() => expected));
    const withPillar = await askAll("call", calls.slice(6, 8), named("x", {}, { role: "db" }));
    expect(withPillar).toEqual(RELEASES.map(() => [true, true]));
  });

  test("the grains in each release's cache can be read", async () => {
    for (const reference of references) {
      const cachedir = scratchFolder();
      await reference.call("cache", cachedir, "wéb 1.p", { os: "Debian" });
      expect((await readSaltCache(files, cachedir, "wéb 1.p")).grains?.text("os")).toBe("Debian");
    }
  });

  test("nodegroups of every form select the same minions", async () => {
    const groups = {
      text: "a* or G@a:a",
      words: ["a*", "and", "not", "*b"],
      phrases: ["a* or", "b*"],
      ids: ["a", "b", "1"],
      spaced: "a b",
      one: "a",
      pattern: "[ab]{2}",
      listed: "L@a,b",
      nested: "N@text and not N@ids",
      alias: "N@words",
      deep: ["not", "N@nested", "or", "N@pattern"],
    };
    const fleet = [...minions, ...["a", "b", "1", "ab", "bba"].map((id) => named(id))];
    const ours = Object.keys(groups).map((tgt) => {
      const job = expandNodegroups(jobOf({ tgt, tgt_type: "nodegroup" }), groups);
      return { tgt: job.value("tgt"), tgt_type: job.text("tgt_type") };
    });
    for (const reference of references) {
      const theirs = (await reference.call<string[]>("nodegroups", groups)).map((tgt) => ({
        tgt,
        tgt_type: "compound",
      }));
      const expected = await reference.call<boolean[][]>("match", theirs, fleet);
      expect(expected.every((verdicts) => verdicts.includes(true))).toBe(true);
      expect(await reference.call<boolean[][]>("match", ours, fleet)).toEqual(expected);
    }
  });

  test.each([
    ["B@old", ["behind", "with space", "with,comma", "deeper"]],
    ["not B@old", ["own", "aside"]],
    ["not ( B@older or own )", ["aside", "behind", "with space", "with,comma"]],
    ["not ( not B@older )", ["deeper"]],
    ["B@here and not B@nowhere and *s*", ["aside", "with space", "stranger"]],
    ["B@empty or B@nowhere", []],
  ])("%p in Salt's terms runs on %j", async (tgt, expected) => {
    const known = [
      { path: ["here"], ids: ["own"] },
      { path: ["here", "other"], ids: ["aside"] },
      { path: ["here", "empty"], ids: [] },
      { path: ["here", "old"], ids: ["behind", "with space", "with,comma"] },
      { path: ["here", "old", "older"], ids: ["deeper"] },
    ];
    const ids = [...known.flatMap((group) => group.ids), "stranger", "with"];
    const job = target("compound", tgt).inSaltTerms(["here"], () => known);
    expect(job?.tgt).toBeString();
    for (const [verdicts] of await askAll<boolean[][]>(
      "match",
      [job],
      ids.map((id) => named(id)),
    )) {
      expect(ids.filter((_, index) => verdicts?.[index])).toEqual(expected);
    }
  });
});
