import { expect, test } from "bun:test";
import { LOOK_UPS_MAX, Matcher } from "../../src/fleet/targets/matcher.ts";
import { system } from "../../src/io/system.ts";
import { unknownAmong } from "../../src/jobs/branches.ts";
import { candidates, target } from "../fleet/targets/samples.ts";

const matcher = new Matcher({ io: system }, { page: async () => ({ records: [], read: 0 }) });

for (const size of [LOOK_UPS_MAX, LOOK_UPS_MAX + 1]) {
  const ids = Array.from({ length: size }, (_, index) => `m${index}`);

  test(`a list of ${size} finds its minions at each master, and the ids that none has`, async () => {
    const masters = [candidates(["other", ...ids.slice(2, 10)]), candidates(ids.slice(9))];
    expect((await matcher.byId(target("list", ids), candidates(["m3", "other", "m7"]))).sure).toEqual(["m3", "m7"]);
    expect(await matcher.canMatch(target("list", ids), candidates(["other"]))).toBe(false);
    expect(unknownAmong(new Set(ids), masters)).toEqual(["m0", "m1"]);
  });
}
