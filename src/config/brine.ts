/** Brine's own settings, under the `brine:` key. */
import { join } from "node:path";
import { z } from "zod";
import { rooted } from "./common.ts";
import { hostMemory } from "./host-memory.ts";
import type { Reader } from "./reader.ts";
import type { BrineSettings } from "./settings.ts";
import { readOwnSite } from "./site/site.ts";
import { GiB, MiB, size } from "./sizes.ts";
import { count, listenAddress, listOf, name, number, oneOf, path, port } from "./values.ts";

/** Timers take a 32-bit count of milliseconds, and fire at once when given more. */
const interval = number("a number of seconds above 0, up to a day", (value) => value > 0 && value <= 86_400);

const relays = z
  .record(z.string(), listOf(name), "a mapping from keys to globs of ids")
  .transform((globs) => new Map(Object.entries(globs)));

function readEventBus(brine: Reader): BrineSettings["event_bus"] {
  const bus = brine.block("event_bus", (block) => {
    if (brine.has("event_bus") && !block.has("port")) brine.fail("event_bus", "needs a port");
    return block.pick({ port: port.optional(), interface: listenAddress.default("127.0.0.1") });
  });
  return bus.port === undefined ? undefined : { ...bus, port: bus.port };
}

function readForwardEvents(block: Reader): BrineSettings["forward_events"] {
  return block.pick({
    allow: listOf(name).default([]),
    deny: listOf(name).default([]),
    per_second: number("a number above 0", (value) => value > 0).default(1000),
    burst: count.default(30_000),
  });
}

export function readBrine(config: Reader, cachedir: string): BrineSettings {
  const available = hostMemory();
  const memoryDefault = Math.max(16 * MiB, Math.min(512 * MiB, Math.floor(available / 4)));
  return config.block("brine", (brine) => ({
    store: rooted(config, brine.get("store", path.default(join(cachedir, "brine/store.db")))),
    ...brine.pick({
      store_limit: size("1MiB").default(10 * GiB),
      outbox_limit: size("64KiB").default(2 * GiB),
      memory: size("16MiB", available).default(memoryDefault),
      heartbeat_seconds: interval.default(5),
      stall_seconds: interval.default(30),
      link_compression: oneOf("auto", "always", "never").default("auto"),
      event_framing: oneOf("auto", "bare", "prefixed").default("auto"),
      relays: relays.default(new Map()),
      keys_from_above: listOf(oneOf("accept", "reject", "delete")).default([]),
    }),
    ...readOwnSite(brine),
    event_bus: readEventBus(brine),
    forward_events: brine.block("forward_events", readForwardEvents),
  }));
}
