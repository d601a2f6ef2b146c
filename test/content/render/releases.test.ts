/** Beside a Salt, Brine gives what that very release gives, or declines. */
import { afterAll, beforeAll, expect, test } from "bun:test";
import { Unsupported } from "../../../src/content/jinja/failures.ts";
import { type SiteSalt, UNSETTLED_CHARACTER, withSalt } from "../../../src/content/jinja/releases.ts";
import { repr } from "../../../src/python/repr.ts";
import { RELEASES } from "../../support/releases.ts";
import { describeWithSalt } from "../../support/suite.ts";
import type { Reference } from "../../wire/reference.ts";
import { siteWith, stockRenders } from "./site.ts";
import { attempt, startStock, verdict } from "./stock.ts";
import { showing } from "./template-cases.ts";

const NEVER = Number.POSITIVE_INFINITY;

/** Each with the first release beside which it is built in. */
const CASES: [expression: string, since: number][] = [
  ["'a1' | regex_search('([0-9])'), 'a1' | regex_match('b'), 'a1' is match('a')", 3006],
  ["'a1' | regex_search('[0-9]')", 3007],
  ["'a1' | regex_match('a')", 3007],
  ["salt['pillar.item']('x', default=none)", 3007],
  ["salt['pillar.item']('app:port', delimiter=none)", 3007],
  ["salt['grains.filter_by']({'[a-z]': 1, 'default': 2}, 'slot')", 3006],
  ["salt['grains.filter_by']({'bay[1]': 1, 'default': 2}, 'slot')", 3008],
  ["odict(), odict(a=1) | json, odict(a=1).keys() | string", 3006],
  ["odict(a=1)", NEVER],
  ["'%s' % [odict(a=1)]", NEVER],
  ["salt['grains.equals']('os', odict(a=1))", NEVER],
  [
    "'Grüße, 世界 ✓' | upper, 'Привет' | regex_search('(\\\\w+)'), ('\\U0001FAE9' | regex_replace('x', '')) | length",
    3006,
  ],
  ["'\\U0001FAE9'", NEVER],
  ["'\\u0264' | upper | json", NEVER],
  ["'\\U00031350' is match('\\\\w')", NEVER],
  ["'\\U00031350' | wordcount", NEVER],
];

const siteOfCases = () => siteWith(CASES.map(([expression]) => showing(expression)));

/** As `character_kinds` in stock-reference.py. */
function kindOf(character: string): string {
  const traits = [repr(character), character.toUpperCase(), character.toLowerCase()];
  return [...traits, Number(/[\p{L}\p{N}_]/u.test(character)), Number(/\p{Nd}/u.test(character))].join(" ");
}

for (const release of RELEASES) {
  await describeWithSalt(`beside Salt ${release}`, [release], () => {
    const number = Number.parseInt(release, 10);
    let salt: Reference;
    beforeAll(() => {
      salt = startStock(release);
    });
    afterAll(() => salt.stop());

    test("what releases differ in is given as by this one, or declined", async () => {
      const site = siteOfCases();
      const stock = await stockRenders(salt, site);
      const ours = CASES.map((_, index) => attempt(() => withSalt(number, () => site.render(index))));
      expect(ours.map((outcome, index) => [CASES[index]?.[0], verdict(outcome, stock[index])])).toEqual(
        CASES.map(([expression, since]) => [expression, number >= since ? "same" : "declined"]),
      );
    });

    test("with no Salt, the results are those of the newest", async () => {
      const site = siteOfCases();
      const stock = await stockRenders(salt, site);
      const differing = CASES.filter(
        (_, index) =>
          verdict(
            attempt(() => site.render(index)),
            stock[index],
          ) !== "same",
      );
      expect(differing.length === 0).toBe(release === RELEASES.at(-1));
    });

    test("its Python classes the settled characters as Brine does", async () => {
      const all = Array.from({ length: 0x10000 }, (_, code) => String.fromCharCode(code));
      const settled = all.filter((character) => !UNSETTLED_CHARACTER.test(character));
      const kinds = await salt.call<string[]>("character_kinds", settled.join(""));
      const differing = settled.filter((character, index) => kindOf(character) !== kinds[index]);
      expect(differing.map((character) => character.charCodeAt(0).toString(16))).toEqual([]);
    });
  });
}

test.each<SiteSalt>(["unknown", 3009])(
  "beside a Salt whose release is %s, only what all agree on is built in",
  (salt) => {
    const { render } = siteOfCases();
    for (const [index, [, since]] of CASES.entries()) {
      const rendering = expect(() => withSalt(salt, () => render(index)));
      if (since === 3006) rendering.not.toThrow();
      else rendering.toThrow(Unsupported);
    }
  },
);
