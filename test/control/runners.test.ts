import { expect, test } from "bun:test";
import { version } from "../../package.json";
import { parseJobArguments } from "../../src/cli/job-arguments.ts";
import { bindArguments } from "../../src/control/runners/arguments.ts";
import { timeAsStamp } from "../../src/control/runners/job-list.ts";
import { labelOf } from "../../src/control/runners/manage.ts";
import { mergePages } from "../../src/control/runners/master/job-records.ts";
import { RUNNERS } from "../../src/control/runners/registry.ts";
import type { Runner, RunnerClient } from "../../src/control/runners/runner.ts";
import { NIL, pack, unpack } from "../../src/wire/msgpack.ts";

const runnerNamed = (name: string): Runner => RUNNERS.get(name) as Runner;
const bind = (name: string, ...words: string[]) =>
  bindArguments(runnerNamed(name), unpack(parseJobArguments(words)) as unknown[]);

/** Runs a runner against a master that gives these answers. */
async function run(answers: Record<string, (args: never) => unknown>, name: string, ...words: string[]) {
  const warnings: string[] = [];
  const client = {
    call: async (procedure: { name: string }, args: never) => answers[procedure.name]?.(args),
    warn: (text: string) => warnings.push(text),
  } as unknown as RunnerClient;
  const { value = NIL } = await runnerNamed(name).run(client, bind(name, ...words));
  return { result: unpack(value) as Record<string, unknown>, warnings };
}

test("arguments take Salt's places, and None stands for the default", () => {
  const jid = "20260101000000000000";
  expect(bind("jobs.lookup_jid", jid, "None", "False", "missing=yes")).toEqual({ jid, returned: false, missing: true });
  expect(bind("manage.up", "[a, 7]", "list", "timeout=1.5")).toEqual({
    tgt: ["a", "7"],
    tgt_type: "list",
    timeout: 1.5,
  });
  expect(bind("manage.down", "False")).toMatchObject({ tgt: "*", tgt_type: "glob" });
});

// biome-ignore format: a table
const MISTAKES: [words: [string, ...string[]], error: string][] = [
  [["manage.versions", "x"], "too many arguments: manage.versions takes no arguments"],
  [["manage.up", "a", "tgt=b"], "tgt is given twice"],
  [["manage.up", "colour=red"], "no such argument: colour; manage.up takes [tgt] [tgt_type]"],
  [["manage.up", "timeout=soon"], 'timeout takes a number of seconds, up to a day, not "soon"'],
  [["manage.up", "{a: 1}"], "tgt takes a target"],
  [["manage.down", "removekeys=True"], "removekeys is not supported: brine key -d deletes keys"],
  [["jobs.list_jobs", "start_time=yesterday"], "start_time takes a time such as"],
  [["jobs.list_job"], "JID is missing"],
];
for (const [words, error] of MISTAKES) {
  test(`${words.join(" ")} is refused`, () => expect(() => bind(...words)).toThrow(error));
}

test("a time is read in the forms that Salt prints and people write", () => {
  const noon = ["2026, Jan 31 12:00", "2026-01-31 12:00", "2026-01-31T12:00:00Z", "2026-01-31T13:00:00+01:00"];
  expect(new Set([...noon, "20260131120000000000"].map(timeAsStamp))).toEqual(new Set(["20260131120000000000"]));
  expect(timeAsStamp("2026, Jan 31 12:00:01.000042")).toBe("20260131120001000042");
  expect(timeAsStamp("2026-01-31")).toBe("20260131000000000000");
  expect(["12:00", "job 5", "2026-13-45"].map(timeAsStamp)).toEqual([undefined, undefined, undefined]);
});

const jidOf = (seq: number): string => `20260101000000${String(seq).padStart(6, "0")}`;

/** A job for each of `loads`, the last of them the newest, and two to a page. */
function storeOf(loads: object[], pagesRead: unknown[] = []) {
  const jobs = loads.map((load, seq) => ({ jid: jidOf(seq), load: pack(load) }));
  return {
    "jobs.below": () => ({ jobs: [], unasked: [] }),
    "jobs.page"({ before }: { before: number | undefined }) {
      const end = before ?? jobs.length;
      pagesRead.push(end);
      return { jobs: jobs.slice(Math.max(0, end - 2), end).reverse(), next: end > 2 ? end - 2 : null };
    },
  };
}

test("jobs.list_jobs keeps the jobs that pass every filter", async () => {
  const master = storeOf([
    { fun: "test.ping", tgt: "*", arg: [] },
    { fun: "state.apply", tgt: ["web1", "db1"], arg: [], metadata: { ticket: 7 } },
    { fun: ["cmd.run", "state.sls"], tgt: "db*", arg: [{ __kwarg__: true, metadata: { ticket: 8 } }] },
  ]);
  const found = async (...words: string[]) => Object.keys((await run(master, "jobs.list_jobs", ...words)).result);
  expect(await found()).toEqual([0, 1, 2].map(jidOf));
  expect(await found("search_function=state.*")).toEqual([1, 2].map(jidOf));
  expect(await found("search_function=test.*,cmd.run", "search_target=db*")).toEqual([jidOf(2)]);
  expect(await found("search_target=[web1]")).toEqual([jidOf(1)]);
  expect(await found("search_metadata={ticket: 8, other: null}")).toEqual([jidOf(2)]);
  expect(await found(`start_time=${jidOf(1)}`, `end_time=${jidOf(1)}`)).toEqual([jidOf(1)]);
});

test("a job with odd fields spoils no list", async () => {
  const wide = Object.fromEntries(Array.from({ length: 70_000 }, (_, index) => [`k${index}`, 0]));
  const odd = { fun: [{ toString: 1 }], tgt: 7, arg: [{ __kwarg__: true, ...wide }], kwargs: wide, metadata: "text" };
  const master = storeOf([odd, { fun: "test.ping", metadata: { a: 1 } }]);
  const found = async (...words: string[]) => Object.keys((await run(master, "jobs.list_jobs", ...words)).result);
  expect(await found()).toEqual([0, 1].map(jidOf));
  for (const filter of ["search_function=*", "search_metadata={a: 1}"]) expect(await found(filter)).toEqual([jidOf(1)]);
});

test("jobs.list_jobs stops reading at its limit, and says so", async () => {
  const pagesRead: unknown[] = [];
  const master = storeOf(Array(100).fill({ fun: "test.ping" }), pagesRead);
  const { result, warnings } = await run(master, "jobs.list_jobs", "limit=3");
  expect(Object.keys(result)).toEqual([97, 98, 99].map(jidOf));
  expect([pagesRead, warnings]).toEqual([[100, 98], [expect.stringContaining("only the newest 3 jobs")]]);
  expect((await run(master, "jobs.list_jobs", "limit=100")).warnings).toEqual([]);
});

test("cache.grains goes on after a short page, and keeps what it has if the relay goes away", async () => {
  const pages = [[["b", pack({ os: "Debian" })]], [["d", pack({ os: "Arch" })]]];
  const { result, warnings } = await run(
    {
      "fleet.owners": () => ({ owners: [{ path: ["relay"], minions: ["a", "b", "c", "d", "e"] }], unasked: [] }),
      "cache.grains"() {
        const page = pages.shift();
        return page ? { page, unasked: [] } : { page: [], unasked: [{ relay: "relay", cause: "it went away" }] };
      },
    },
    "cache.grains",
  );
  expect(result).toEqual({ a: {}, b: { os: "Debian" }, c: {}, d: { os: "Arch" } });
  expect(warnings).toEqual(["could not ask relay, so its minions are missing: it went away"]);
});

test("returns from two stores are merged only as far as both pages reach", () => {
  const page = (ids: string, from: string) => [...ids].map((minion) => ({ minion, body: Buffer.from(from) }));
  const merged = (below: string, here: string) =>
    mergePages([page(below, "below"), page(here, "here")]).map(({ minion, body }) => `${minion} ${body}`);
  expect(merged("abc", "bz")).toEqual(["a below", "b here", "c below"]);
  expect(merged("ab", "")).toEqual(["a below", "b below"]);
  expect(merged("", "")).toEqual([]);
});

test("a release is held against the newest of its own kind", () => {
  expect(["3006.29", "2019.2.8", "3008.3", "brine-0.0.1"].map(labelOf)).toEqual(
    Array(4).fill("Minion requires update"),
  );
  expect(["3008.4", "3008.4+12.gabcdef", `brine-${version}`].map(labelOf)).toEqual(Array(3).fill("Up to date"));
  expect(["3008.10", "3009.0rc1", "brine-99.0.0"].map(labelOf)).toEqual(Array(3).fill("Minion newer than master"));
});
