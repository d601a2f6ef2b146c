import { describe, expect, test } from "bun:test";
import { checkTarget, expandNodegroups, matchCall, TargetError } from "../../../src/fleet/targets/target.ts";
import { pack } from "../../../src/wire/msgpack.ts";
import { jobOf, target } from "./samples.ts";

const IDS = ["web1", "web2", "db1"];

const verdicts = (type: string, tgt: unknown, path: string[] = []) => {
  const parsed = target(type, tgt);
  return IDS.map((id) => parsed.judge(id, path));
};

describe("a malformed target", () => {
  test.each([
    ["pcre", "web(1|2", 'the pcre target "web(1|2" is malformed: a "(" that is never closed at character 4'],
    ["pcre", "*web", "nothing to repeat at character 1"],
    ["pcre", "web[9-0]", "a bad range at character 5"],
    ["pcre", "(?<=a+)b", "a look-behind whose width varies"],
    ["pcre", "a\\qb", 'the unknown escape "\\q" at character 2'],
    ["ipcidr", "10.0.0/8", '"10.0.0" is not an IPv4 or IPv6 address'],
    ["ipcidr", "10.0.0.0/33", '"33" is not a prefix length from 0 to 32'],
    ["ipcidr", "fe80::1/64", '"fe80::1" is not the first address of a network of the size "/64"'],
    ["grain", "os", 'it needs a ":" between the key and the value'],
    ["glob", 5, "a glob target must be text"],
    ["compound", " ", "the compound target is empty"],
    ["compound", "web* and", 'word 2, "and": a target must follow it'],
    ["compound", "or web*", 'word 1, "or": a target must come before it'],
    ["compound", "web* db*", 'word 2, "db*": it needs "and" or "or" before it'],
    ["compound", "not not web*", 'word 2, "not"'],
    ["compound", "db* or ( web*", 'word 3, "(": it is never closed'],
    ["compound", "web* )", 'word 2, ")": it closes nothing'],
    ["compound", "db* or E@web(", 'word 3, "E@web(": a "(" that is never closed at character 4'],
    ["compound", ["web*", "or", 7], "word 3 of the compound target is not text"],
    ["compound", `${"( ".repeat(201)}*${" )".repeat(201)}`, "nest more than 200 deep"],
  ])("of type %s, %#, is refused from anywhere", (tgt_type, tgt, message) => {
    expect(() => target(tgt_type, tgt)).toThrow(TargetError);
    expect(() => checkTarget(jobOf({ tgt, tgt_type }))).toThrow(message);
  });

  test.each([
    ["compound", "web1 or G@os", 'word 3, "G@os": it needs a ":"', true],
    ["compound", "web1 or S@10.0.0.1/8", 'word 3, "S@10.0.0.1/8"', true],
    ["compound", "web1 or P@os:(", 'word 3, "P@os:(": a "(" that is never closed', true],
    ["compound", "web1 or X@os:a", '"X@" is none of G@, P@, I@, J@, L@, S@, E@, B@, N@', true],
    ["compound", "web1 or G@", "a pattern must follow it", true],
    ["compound", "web1 or (db1 or db2)", 'word 3, "(db1": a parenthesis needs a space on each side', true],
    ["compound", "web1 or ( )", 'word 4, ")"', true],
    ["compound", "web1 or db1 ( x )", 'word 4, "("', undefined],
    ["compound", `${"a or ".repeat(5000)}web1`, "more than 10000 words", undefined],
    ["glob", "?".repeat(40_000), "more than 32768 characters", undefined],
    ["grain", "a:".repeat(200), "more than 32768 characters", undefined],
    ["custom", "web1", '"custom" is not a type of target', undefined],
  ])("of type %s, %#, that stock minions run is refused only where it begins", (tgt_type, tgt, message, verdict) => {
    expect(() => checkTarget(jobOf({ tgt, tgt_type }))).toThrow(message);
    expect(verdicts(tgt_type, tgt)[0]).toBe(verdict);
  });

  test("an empty delimiter is refused where the delimiter counts", () => {
    expect(() => checkTarget(jobOf({ tgt: "a:b", tgt_type: "grain", delimiter: "" }))).toThrow("the delimiter must");
    expect(() => checkTarget(jobOf({ tgt: "a", tgt_type: "glob", delimiter: "" }))).not.toThrow();
  });
});

test.each([
  ["compound", "web* and G@os:X", [undefined, undefined, false]],
  ["compound", "web1 or not G@os:X", [true, undefined, undefined]],
  ["compound", "web* not web2", [true, false, false]],
  ["compound", "db1 or web1 and web2 or host(1) or me@home", [false, false, true]],
  ["compound", "( P@os:(?:a|b) or S@::/0 ) and not db1", [undefined, undefined, false]],
  ["pcre", "^(?!db)", [true, true, false]],
  ["pcre", "(?i:WEB1)$|(d)(?!\\1)", [true, false, true]],
  ["pcre", "web++", [undefined, undefined, undefined]],
  ["range", "%cluster", [undefined, undefined, undefined]],
  // A minion without the range library gives up on the whole target.
  ["compound", "web* and ( web1 or R@%cluster )", [undefined, undefined, false]],
])("by id alone, the sound %s target %p gives %j", (tgt_type, tgt, expected) => {
  checkTarget(jobOf({ tgt, tgt_type }));
  expect(verdicts(tgt_type, tgt)).toEqual(expected);
});

test.each([
  ["glob", "web1", ["web1"]],
  ["glob", "web?", undefined],
  ["list", "a,b", ["a", "b"]],
  ["list", ["a,b", 7, Buffer.from("c")], ["a,b", "c"]],
  ["compound", "G@os:X and L@a,b", ["a", "b"]],
  ["compound", "a or L@b,c or ( d and * )", ["a", "b", "c", "d"]],
  ["compound", "a or G@os:X", undefined],
  ["compound", "not L@a,b", undefined],
])("the %s target %j is confined to %j", (type, tgt, ids) => {
  expect(target(type, tgt).ids).toEqual(ids && new Set(ids));
});

test("a target asks only for the fields that it reads", () => {
  expect(target("compound", "G@os:X or P@ip:eth0:1 or S@::1 or I@*:x").needs).toEqual([
    ["grains", ["os", "ip", "ipv6"]],
    ["pillar", undefined],
  ]);
});

test("a pattern is not blamed for a minion with too much data", () => {
  const parsed = target("grain_pcre", "a:.*x.*x.*y");
  expect(parsed.judge("web1", [], { grains: pack({ a: "xxy" }) })).toBe(true);
  expect(parsed.judge("web1", [], { grains: pack({ a: "x".repeat(5000) }) })).toBeUndefined();
  expect(() => parsed.judge("web1", [], { grains: pack({ a: "x".repeat(500) }) })).toThrow("takes too long");
});

test("no minion is asked about a type for which Salt has no function", () => {
  expect(matchCall(jobOf({ tgt: "a:b", tgt_type: "pillar_exact" }))).toBeUndefined();
});

describe("B@", () => {
  const known = () => [{ path: ["r1", "old"], ids: ["a", "b"] }];

  test("holds for the minions of that relay and of all below it", () => {
    expect(verdicts("compound", ["B@east *", "and", "web*"], ["east 1", "rack"])).toEqual([true, true, false]);
    expect(verdicts("compound", "not B@west", ["east 1"])).toEqual([true, true, true]);
  });

  test.each([
    ["eu/paris", true],
    ["paris/r*", true],
    ["*/*/*", true],
    ["eu/rack", false],
    ["paris/eu", false],
    ["rack/*", false],
  ])("the path %s gives %p behind eu/paris/rack", (path, holds) => {
    expect(verdicts("compound", `B@${path}`, ["eu", "paris", "rack"])).toEqual([holds, holds, holds]);
  });

  test.each([
    ["B@r1/old", { tgt: "a,b", tgt_type: "list" }],
    ["B@r1", { tgt: "*", tgt_type: "glob" }],
    ["B@old", { tgt: "a,b", tgt_type: "list" }],
    [["B@r?", "and", "G@os:Red Hat"], { tgt: ["*", "and", "G@os:Red Hat"], tgt_type: "compound" }],
    ["web* and G@os:X", undefined],
  ])("%j is %j in Salt's terms", (tgt, expected) => {
    expect(target("compound", tgt).inSaltTerms(["r1"], known)).toEqual(expected);
  });

  test("cannot blow a job up", () => {
    const many = () => [{ path: ["old"], ids: Array.from({ length: 1000 }, (_, index) => `m${index}`) }];
    expect(() => target("compound", `${"B@old or ".repeat(300)}a`).inSaltTerms([], many)).toThrow("over 200000 ids");
  });
});

describe("nodegroups", () => {
  const groups = {
    front: "web* or lb*",
    hosts: ["db 1", 7],
    outer: "N@front and N@lost",
    ping: "N@pong",
    pong: ["N@ping"],
    empty: [],
    odd: { a: 1 },
    ...Object.fromEntries(Array.from({ length: 40 }, (_, n) => [`g${n}`, n ? `N@g${n - 1} or N@g${n - 1}` : "a*"])),
  };
  const expand = (tgt_type: string, tgt: unknown) => expandNodegroups(jobOf({ tgt, tgt_type }), groups);

  test.each([
    ["nodegroup", "front", "web* or lb*"],
    ["nodegroup", "hosts", ["L@db 1,7"]],
    ["compound", "not N@front and G@os:X", "not ( web* or lb* ) and G@os:X"],
  ])("%s %p becomes %j", (type, tgt, expected) => {
    const job = expand(type, tgt);
    expect([job.text("tgt_type"), job.value("tgt")]).toEqual(["compound", expected]);
  });

  test.each([
    ["constructor", `the nodegroup "constructor" is not in the master's nodegroups`],
    ["outer", '("outer" names "lost")'],
    ["ping", 'contains itself ("ping" names "pong" names "ping")'],
    ["empty", "is empty"],
    ["odd", "must be text or a list of words"],
    ["g39", "too large once its nodegroups are filled in"],
  ])("%s is refused", (name, message) => {
    expect(() => expand("nodegroup", name)).toThrow(message);
  });

  test("a job that names none is left as it is", () => {
    const job = jobOf({ tgt: "web*  or db*", tgt_type: "compound" });
    expect(expandNodegroups(job, groups)).toBe(job);
  });
});
