import { beforeAll, expect, test } from "bun:test";
import type { Master } from "../../src/control/tree/topology-call.ts";
import { AskingMinion, allowedTo } from "../support/asking-minion.ts";
import { brineMaster, brineRelay, brineTop, killHard, startBelow } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { untilWarned, warningCount } from "../support/control.ts";
import { untilLogged } from "../support/logged.ts";
import type { MasterHost } from "../support/master-host.ts";
import { describeDaemons } from "../support/suite.ts";
import { untilShown } from "../support/tree.ts";
import { until } from "../support/until.ts";

const UNANSWERED = "left requests unanswered";

/** Asks, and gives up once the master has said that it will not answer. */
async function expectUnanswered(master: MasterHost, ask: (giveUp: Promise<void>) => Promise<unknown>): Promise<void> {
  const before = await warningCount(master, UNANSWERED);
  expect(await ask(untilWarned(master, UNANSWERED, before + 1))).toBeUndefined();
}

const printed = async (master: MasterHost, ...args: string[]) =>
  printedJson(await master.runner([...args, "--out=json"]));

const hasOneMinion = ({ map, minions: { up, down, unknown } }: Master) =>
  map === "current" && up + down + unknown === 1;

describeDaemons("the mine of one master", () => {
  const master = brineMaster({ brine: { mine_limit: "2KiB" } });
  let a: AskingMinion;
  let b: AskingMinion;

  beforeAll(async () => {
    await master.start();
    [a, b] = await Promise.all([AskingMinion.signIn(master, "a"), AskingMinion.signIn(master, "b")]);
  });

  test("an answer has every change that was acknowledged, while others keep asking", async () => {
    for (let value = 0; value < 30; value++) {
      const others = [b.get("*", "n"), b.get("*", "n")];
      await a.send({ n: value });
      expect(await b.get("*", "n")).toEqual({ a: value });
      await Promise.all(others);
    }
  });

  test("sends that overlap all count", async () => {
    const names = Array.from({ length: 20 }, (_, index) => `f${index}`);
    await Promise.all(names.map((name) => b.send({ [name]: 1 })));
    expect(Object.keys((await a.get("b", names)) as object)).toEqual(names);
  });

  test("an answer follows grains, for the target and for allow_tgt", async () => {
    await a.send({ guarded: allowedTo("role:web", "grain", 1) });
    for (const [role, answer] of [
      ["db", {}],
      ["web", { a: 1 }],
      ["db", {}],
    ] as const) {
      await Promise.all([a, b].map((minion) => minion.showGrains({ role })));
      expect(await b.get("a", "guarded")).toEqual(answer);
      expect(await b.get("role:web", "n", "grain")).toEqual(role === "web" ? { a: 29 } : {});
    }
  });

  test("grains that are too large to keep do not pass for grains without a role", async () => {
    await a.send({ open: allowedTo("not G@role:guest", "compound", 1) });
    await b.showGrains({ role: "guest", large: "x".repeat(300_000) });
    expect(await b.get("a", "open")).toEqual({});
    await b.showGrains({ role: "db" });
    expect(await b.get("a", "open")).toEqual({ a: 1 });
    await a.ask({ cmd: "_mine_delete", fun: "open" });
  });

  test("a minion writes only its own, and only up to brine.mine_limit", async () => {
    await b.ask({ cmd: "_mine", id: "a", data: { n: "forged" } });
    expect(await a.send({ n: 0, large: "x".repeat(2100) })).toBe(false);
    await untilWarned(master, "brine.mine_limit");
    expect(await b.get("a", "n")).toEqual({ a: 29 });
    expect(await a.send({ large: "x".repeat(1900) })).toBe(true);
  });

  test("a target that Brine cannot judge gets no answer", () =>
    expectUnanswered(master, (giveUp) => a.get("R@%cluster", "n", "compound", giveUp)));

  test("values outlast a kill", async () => {
    await killHard(master);
    await master.start();
    [a, b] = await Promise.all([AskingMinion.signIn(master, "a"), AskingMinion.signIn(master, "b")]);
    expect(await b.get("a", "n")).toEqual({ a: 29 });
  });

  test("runners read and clear it", async () => {
    expect(await printed(master, "mine.get", "a", "n,guarded")).toEqual({ n: { a: 29 } });
    expect((await master.runner(["cache.clear_mine_func", "a", "clear_mine_func_flag=large"])).stdout).toBe("True\n");
    expect(await printed(master, "cache.mine", "a")).toEqual({
      a: { n: 29, guarded: allowedTo("role:web", "grain", 1) },
    });
    expect((await master.runner(["cache.clear_all"])).stderr).toContain("TGT is missing");
    await printed(master, "cache.clear_all", "b");
    expect(await a.get("*", "f1")).toEqual({});
    expect(await printed(master, "cache.grains")).toEqual({ a: { id: "a", role: "db" }, b: {} });
  });

  test("values go with the key, and do not come back with a new one", async () => {
    expect(await b.get("*", "n")).toEqual({ a: 29 });
    await master.key(["-y", "-d", "a", "--rotate-aes-key=False"]);
    expect(await b.get("*", "n")).toEqual({});
    await AskingMinion.signIn(master, "a");
    await until("the values to go", async () => Bun.deepEquals(await b.get("*", "n"), {}));
  });

  test("a pattern that is no regular expression stops the start, by name", async () => {
    const outcome = await brineMaster({ mine_get: { "*": ["ip"] } }).brine("master");
    expect(outcome.code).not.toBe(0);
    expect(outcome.stdout + outcome.stderr).toMatch(/mine_get: .*is not a regular expression/);
  });
});

describeDaemons("a mine that the tree shares", () => {
  const sharing = (mine_sharing: string, more = {}) => ({ brine: { mine_sharing }, ...more });
  const top = brineTop({ brine: { mine_sharing: "whole", relays: { east: ["e*", "d*"], west: ["w*"], shy: ["s*"] } } });
  const east = brineRelay("east", top, sharing("whole", { order_masters: true }));
  const deep = brineRelay("deep", east, sharing("whole"));
  const west = brineRelay("west", top, sharing("reachable", { mine_get: { "[twe]": [".*"], d: ["ip"] } }));
  const shy = brineRelay("shy", top);
  const homes = { t1: top, e1: east, d1: deep, w1: west, s1: shy };
  const minions = {} as Record<keyof typeof homes, AskingMinion>;

  beforeAll(async () => {
    await top.start();
    await startBelow(top, east, west, shy);
    await startBelow(east, deep);
    for (const id of Object.keys(homes) as (keyof typeof homes)[]) {
      minions[id] = await AskingMinion.signIn(homes[id], id);
      await minions[id].showGrains({ shared: id !== "s1", role: id === "d1" ? "db" : "web" });
      await minions[id].send({
        ip: id,
        for_db: allowedTo("role:db", "grain", id),
        for_e: allowedTo("e*", undefined, id),
      });
    }
    for (const place of ["east", "east/deep", "west", "shy"]) await untilShown(top, place, hasOneMinion);
    await untilShown(east, "deep", hasOneMinion);
  });

  test("a minion anywhere gets the values of all, in order", async () => {
    for (const id of ["t1", "e1", "d1", "w1"] as const) {
      const answer = await minions[id].get("[!s]*", "ip");
      expect(Object.entries(answer as object)).toEqual(["d1", "e1", "t1", "w1"].map((each) => [each, each]));
    }
    expect(await minions.w1.get("G@role:db and not s*", "ip", "compound")).toEqual({ d1: "d1" });
    expect(await printed(top, "mine.get", "[dw]1", "ip,for_e")).toEqual({ ip: { d1: "d1" } });
  });

  test("a change under one relay is seen at once under another", async () => {
    for (const value of [1, 1, 2, 1]) {
      await minions.d1.send({ n: value });
      expect(await minions.w1.get("[!s]*", "n")).toEqual({ d1: value });
    }
  });

  test("each owner applies its own mine_get, and its minions' allow_tgt", async () => {
    expect(await minions.d1.get("[!s]*", "for_db")).toEqual({ d1: "d1", e1: "e1", t1: "t1" });
    expect(await minions.w1.get("[!s]*", "for_db")).toEqual({});
    expect(await minions.e1.get("[wd]1", "for_e")).toEqual({ d1: "d1", w1: "w1" });
    expect(await minions.t1.get("[wd]1", "for_e")).toEqual({});
  });

  test("a relay that does not share neither sees others nor is left out in silence", async () => {
    expect(await minions.s1.get("*", "ip")).toEqual({ s1: "s1" });
    await expectUnanswered(east, (giveUp) => minions.e1.get("*", "ip", "glob", giveUp));
  });

  test("only a relay may ask for others, and only for those in its scope", async () => {
    const query = {
      asker: "e1",
      isMinion: true,
      address: Buffer.alloc(0),
      exactPillar: false,
      functions: [],
      nested: false,
    };
    expect(
      await minions.t1.ask({ cmd: "_brine_mine_get_1", asked: { query, path: ["t1"], verdicts: [] } }),
    ).toBeUndefined();
    const stray = await AskingMinion.signIn(west, "else");
    await stray.send({ ip: "else" });
    expect(await stray.get("[!s]*", "ip")).toEqual({ else: "else", w1: "w1" });
    expect(await minions.t1.get("[we]*", "ip")).toEqual({ e1: "e1", w1: "w1" });
  });

  test("a relay further down is held to its scope at the relay between", async () => {
    const namesake = await AskingMinion.signIn(deep, "e1");
    await namesake.send({ ip: "namesake", only_below: 1 });
    expect(await minions.t1.get("[de]1", ["ip", "only_below"])).toEqual({ ip: { d1: "d1", e1: "e1" } });
    await deep.key(["-y", "-d", "e1", "--rotate-aes-key=False"]);
  });

  test("a branch that is away withholds a whole answer, and is named beside a reachable one", async () => {
    using events = await west.events();
    await deep.stop();
    await untilShown(top, "east/deep", ({ link }) => link?.state === "down");
    await expectUnanswered(top, (giveUp) => minions.t1.get("[!s]*", "ip", "glob", giveUp));
    expect(await minions.t1.get("[ew]1", "ip")).toEqual({ e1: "e1", w1: "w1" });
    expect(await minions.w1.get("[!s]1", "ip")).toEqual({ e1: "e1", t1: "t1", w1: "w1" });
    expect((await events.waitFor("brine/mine/partial")).data).toMatchObject({ id: "w1", missing: ["deep"] });
  });

  test("so does a top that is away, unless the target names only the relay's own", async () => {
    await top.stop();
    await expectUnanswered(east, (giveUp) => minions.e1.get("e*", "ip", "glob", giveUp));
    expect(await minions.e1.get("e1", "ip")).toEqual({ e1: "e1" });
    expect(await minions.w1.get("?1", "ip")).toEqual({ w1: "w1" });
  });
});

describeDaemons("a relay that shares the mine under a master that does not", () => {
  test("answers from its own branch, says so, and does not miss that master", async () => {
    const top = await brineTop().start();
    const relay = brineRelay("relay", top, { brine: { mine_sharing: "whole" } });
    await startBelow(top, relay);
    const minion = await AskingMinion.signIn(relay, "a");
    await minion.send({ n: 1 });
    expect(await minion.get("*", "n")).toEqual({ a: 1 });
    await untilLogged(relay, "does not share the mine");
    await top.stop();
    expect(await minion.get("*", "n")).toEqual({ a: 1 });
  });
});
