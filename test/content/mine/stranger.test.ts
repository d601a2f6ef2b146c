import { afterAll, expect, test } from "bun:test";
import type { FindingParts } from "../../../src/content/mine/findings.ts";
import { Mine } from "../../../src/content/mine/mine.ts";
import { queryOf } from "../../../src/content/mine/query.ts";
import { closeContext, openContext } from "../../../src/flow/context.ts";
import { system } from "../../../src/io/system.ts";
import { Fields } from "../../../src/wire/fields.ts";
import { pack, unpack } from "../../../src/wire/msgpack.ts";
import { RecordedLog } from "../../observe/recorded-log.ts";
import { allowedTo } from "../../support/asking-minion.ts";

const context = openContext(system, new RecordedLog(), { memory: 1e8, stall_seconds: 10 });
afterAll(() => context.life.end().then(() => closeContext(context)));

test.each([
  ["web1", true, { ca: 1 }],
  ["web1", false, {}],
  ["db1", true, {}],
])("another master vouches for the grains of %s (%p), but not for its id", async (asker, admits, expected) => {
  const parts = {
    keys: { has: (id: string) => id === "ca", ids: () => ["ca"].values(), watch() {}, async refresh() {} },
    data: {
      watch() {},
      async caughtUp() {},
      async *read() {
        yield [["ca", pack({ key: allowedTo("web* and G@trusted:yes", "compound", 1) })]];
      },
    },
  };
  const settings = { mine_get: undefined, nodegroups: {}, brine: { mine_limit: 1000 } };
  const mine = new Mine(context, settings, parts as unknown as FindingParts);
  const query = { ...queryOf(new Fields(pack({ tgt: "ca", fun: "key" }), "a query"), {}), isMinion: true };
  const { unjudged } = await mine.tell({ ...query, asker: "web1" }, { path: ["east"], verdicts: [] });
  expect(unjudged).toHaveLength(1);
  const { answer } = await mine.tell(
    { ...query, asker },
    { path: ["east"], verdicts: unjudged.map((rule) => [rule, admits]) },
  );
  expect(unpack(answer.packed)).toEqual(expected);
});
