/** What minions ask of the mine. Whatever fails here leaves the request unanswered. */
import type { MasterSettings } from "../../config/settings.ts";
import { TargetError } from "../../fleet/targets/target.ts";
import type { Context } from "../../flow/context.ts";
import { type SealedHandler, slow } from "../../link/down/router.ts";
import type { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import type { Mine } from "./mine.ts";
import { type Query, queryOf } from "./query.ts";

/** `get` answers from this master's mine, or from the tree's. */
export function mineRequests(
  { warnings }: Context,
  { nodegroups }: Pick<MasterSettings, "nodegroups">,
  mine: Mine,
  get: (query: Query) => Promise<Buffer>,
): Record<string, SealedHandler> {
  /** Undefined for a target that is malformed. Under Salt that matches nobody, and templates may count on it. */
  function read(load: Fields, id: string): Query | undefined {
    try {
      return { ...queryOf(load, nodegroups), asker: id, isMinion: true };
    } catch (error) {
      if (!(error instanceof TargetError)) throw error;
      warnings.add("minions asked the mine about a malformed target", { id, cause: error.message });
      return undefined;
    }
  }

  async function answer(load: Fields, id: string): Promise<Buffer> {
    const query = read(load, id);
    return query ? get(query) : pack({});
  }

  return {
    _mine_get: slow(answer),
    _mine: slow(async (load, id) => pack(await mine.send(id, load.needFields("data"), Boolean(load.value("clear"))))),
    _mine_delete: slow((load, id) => mine.delete(id, load.needText("fun")).then(() => pack(true))),
    _mine_flush: slow((_, id) => mine.flush(id).then(pack)),
  };
}
