/** The grains and pillar of this master's own minions, as each last had them. */
import type { MasterSettings } from "../config/settings.ts";
import type { Context } from "../flow/context.ts";
import type { Store, StoredRecord } from "../store/store.ts";
import type { Fields } from "../wire/fields.ts";
import type { Keys } from "./keys.ts";

export class MinionData {
  static async open(_context: Context, _settings: MasterSettings, _parts: { store: Store; keys: Keys }) {
    return new MinionData();
  }

  /** Notes the grains in a request for pillar, and the pillar that it gets. It never fails. */
  async note(_id: string, _request: Fields, _pillar: Buffer): Promise<void> {}

  /** The packed maps of those that have one, a page at a time, in the order of `ids`. */
  async *read(
    _kind: "grains" | "pillar",
    _ids: readonly string[],
    _fields?: string[],
  ): AsyncGenerator<StoredRecord[]> {}
}
