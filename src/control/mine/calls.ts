/** What the runners for the mine and the data cache ask of their master. */
import { z } from "zod";
import type { MasterSettings } from "../../config/settings.ts";
import type { Mine } from "../../content/mine/mine.ts";
import { type Query, queryOf } from "../../content/mine/query.ts";
import { minionOf } from "../../jobs/access/minion-rules.ts";
import type { Principal } from "../../jobs/access/principal.ts";
import { Fields } from "../../wire/fields.ts";
import { procedure, serve } from "../../wire/procedure.ts";
import type { Call } from "../call.ts";
import type { Core } from "../core.ts";
import { askEach, forRunners } from "../runners/master/below.ts";
import { CLEAR, CLEARED, type Cleared, MINE_GET } from "./procedures.ts";

const CLEAR_HERE = procedure(
  "cache.clear",
  z.object({ what: z.enum(CLEARED), minions: z.array(z.string()), fun: z.string().nullable() }),
  z.null(),
);

export function mineCalls(
  settings: MasterSettings,
  core: Core,
  mine: Mine,
  get: (query: Query) => Promise<Buffer>,
): Call[] {
  const { keys, data, questions } = core;

  async function clear(what: Cleared, id: string, fun: string | null): Promise<void> {
    if (what === "mine_func" && fun !== null) await mine.delete(id, fun);
    if (what === "mine" || what === "all") await mine.flush(id);
    if (what === "grains" || what === "pillar")
      await data.change("data", id, (last) => ({ ...last, [what]: undefined }));
    if (what === "all") await data.change("data", id, () => ({}));
  }
  questions.answer(
    serve(CLEAR_HERE, async ({ what, minions, fun }) => {
      await Promise.all(minions.filter((id) => keys.has(id)).map((id) => clear(what, id, fun)));
      return null;
    }),
  );

  const clearing = CLEARED.map((what) => {
    const served = serve(CLEAR[what], async ({ path, ...rest }) => {
      const { unasked } = await askEach(core, [path], CLEAR_HERE, () => ({ what, ...rest }));
      return { unasked };
    });
    return forRunners([`cache.clear_${what}`], served);
  });

  const getting = serve(MINE_GET, ({ load }, caller: Principal) => {
    // Through `peer_run` a minion gets no more than it could ask for itself.
    const asker = minionOf(caller) ?? settings.mine_runner_id;
    return get({ ...queryOf(new Fields(load, "a query"), settings.nodegroups), asker, isMinion: keys.has(asker) });
  });
  return [forRunners(["mine.get"], getting), ...clearing];
}
