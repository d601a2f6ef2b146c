/** Which events a stock syndic passes up and Brine would not, and which reactions could miss them. */
import type { MasterSettings } from "../../config/settings.ts";
import { MapFile } from "../../control/reactor/map-file.ts";
import { files } from "../../io/files.ts";
import { eventsKeptBelow, isReserved, splitTag } from "../../jobs/tags.ts";
import { messageOf } from "../../observe/message.ts";
import { compileGlob } from "../../wire/glob.ts";
import { type Check, type Item, listing } from "./finding.ts";

const ALLOW = "brine.forward_events.allow";

async function reactorTags({ reactor }: MasterSettings): Promise<string[]> {
  if (typeof reactor !== "string") return reactor.rules.map(({ tag }) => tag);
  const map = await new MapFile(files, reactor).changed().catch((error) => {
    throw new Error(`the reactor's rules in ${reactor} cannot be read: ${messageOf(error)}`);
  });
  return map?.rules.map(({ tag }) => tag) ?? [];
}

/** It misses two globs that overlap only in part, such as `a*` and `*b`. */
const overlap = (one: string, other: string): boolean => compileGlob(one)(other) || compileGlob(other)(one);

function keptBelow(rules: { allow: string[]; deny: string[] }, tags: string[]): (Item & { wanted: boolean })[] {
  return eventsKeptBelow(rules).map((name) => {
    const cause = isReserved(name, "relay")
      ? "only for its own master"
      : rules.deny.includes(name)
        ? "denied"
        : "quiet";
    const wanting = tags.filter((tag) => overlap(splitTag(tag).bare, name));
    const wanted = wanting.length > 0;
    return { name, note: wanted ? `${cause}; the reactor here has ${wanting.join(", ")}` : cause, wanted };
  });
}

const asItem = ({ name, note }: Item): Item => ({ name, note });

export const checkEvents: Check = async ({ master, uplink }) => {
  const tags = await reactorTags(master);
  if (uplink) {
    const kept = keptBelow(master.brine.forward_events, tags);
    const text = `These would stop reaching the masters above. A Brine top asks for the quiet ones that its reactor needs; for a stock top, name them in ${ALLOW}.`;
    return listing(kept.some(({ wanted }) => wanted) ? "warning" : "ok", text, kept.map(asItem));
  }
  const missed = master.order_masters ? keptBelow({ allow: [], deny: [] }, tags).filter(({ wanted }) => wanted) : [];
  if (missed.length === 0) return [{ level: "ok", text: "No reaction here would miss an event that a relay keeps." }];
  const text = `Brine relays below would keep these. Brine on this host asks for the quiet ones; while Salt runs here, name them in each relay's ${ALLOW}.`;
  return [{ level: "warning", text, items: missed.map(asItem) }];
};
