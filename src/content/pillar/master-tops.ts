/** `master_tops`: the states that the site's own modules assign. A failure leaves the request unanswered. */
import type { Fields } from "../../wire/fields.ts";
import { pack, packMap } from "../../wire/msgpack.ts";
import type { Bridge } from "../bridge/bridge.ts";

export const NO_TOPS = pack({});

export function masterTops(bridge: Bridge, load: Fields, id: string): Promise<Buffer> {
  const options = load.kind("opts") === "map" ? load.needRaw("opts") : NO_TOPS;
  return bridge.ask("tops.assigned", packMap({ minion_id: id }, { minion_opts: options }));
}
