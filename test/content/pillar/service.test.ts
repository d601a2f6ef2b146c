import { expect, test } from "bun:test";
import { PillarCache } from "../../../src/content/pillar/cache.ts";
import type { Compiled } from "../../../src/content/pillar/compiler.ts";
import { PillarService } from "../../../src/content/pillar/service.ts";
import { closeContext, openContext } from "../../../src/flow/context.ts";
import { system } from "../../../src/io/system.ts";
import { openLog } from "../../../src/observe/log.ts";
import type { Store } from "../../../src/store/store.ts";
import { Fields } from "../../../src/wire/fields.ts";
import { pack, unpack } from "../../../src/wire/msgpack.ts";
import { until } from "../../support/until.ts";
import { Site } from "./site.ts";

const { settings } = new Site({ files: {}, settings: { pillar_cache: true, pillar_cache_backend: "memory" } });

type Meanwhile = (cache: PillarCache, ask: (load: object) => Promise<unknown>) => unknown;

test.each<[string, string, Meanwhile]>([
  ["nothing", "old", () => {}],
  ["the removal of another key", "old", (cache) => cache.drop("db")],
  ["the removal of its key", "new", (cache) => cache.drop("web")],
  ["pillar.clear_pillar_cache", "new", (cache) => cache.dropAll(["web"])],
  ["a refresh", "new", (_, ask) => ask({ clean_cache: true })],
])("after %s during a slow pillar, the next request gets the %s one", async (_, expected, meanwhile) => {
  const context = openContext(system, await openLog("silent"), settings.brine);
  using cleanUp = new DisposableStack();
  cleanUp.defer(() => void closeContext(context));
  const slow = Promise.withResolvers<Compiled>();
  let compiled = 0;
  const compile = async () => (compiled++ === 0 ? slow.promise : { pillar: pack({ secret: "new" }) });
  const cache = new PillarCache(context, settings, {} as Store);
  const parts = { compiler: { compile }, data: { note: async () => {} }, cache, git: undefined };
  const service = new PillarService(context, settings, parts);
  const ask = async (load = {}) => unpack(await service.answer(new Fields(pack(load), "a load"), "web", () => true));

  const first = ask();
  await until("the first to be compiling", () => compiled === 1);
  await meanwhile(cache, ask);
  slow.resolve({ pillar: pack({ secret: "old" }) });
  await first;
  expect(await ask()).toEqual({ secret: expected });
});
