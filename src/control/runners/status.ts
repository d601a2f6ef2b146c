import { pack } from "../../wire/msgpack.ts";
import { runner } from "./runner.ts";

export const status = runner({
  name: "brine.status",
  description: "The daemon's peers, uplinks, store, queues and warnings",
  parameters: {},
  async run(client) {
    // Every figure is a count, and msgpackr would pack one past 32 bits as a float.
    const figures = JSON.stringify(await client.status());
    return { value: pack(JSON.parse(figures, (_key, value) => (Number.isInteger(value) ? BigInt(value) : value))) };
  },
});
