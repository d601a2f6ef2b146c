/** Which event tags a peer may use, and which a relay passes on. */
import type { BrineSettings } from "../config/settings.ts";
import { Fields } from "../wire/fields.ts";
import { compileGlobs } from "../wire/glob.ts";

/** Callers and reactors act on these, so no event from below may look like one. */
const MASTERS_OWN =
  /^(salt\/job\/[^/]*\/(new|publish|return|ret\/)|salt\/(key|run|cloud|cluster|wheel|batch)(\/|$)|brine\/|\d{20}(_\w+)?$)/;
const RESERVED_TAGS = ["salt/key", "salt/run/*", "salt/wheel/*", "salt/batch/*", "salt/cloud/*", "salt/cluster/*"];
/** A relay may pass on its own, but no minion may make them up. */
const RELAYS_OWN = /^(salt\/auth|key|salt\/presence\/.*)$/;
const MINIONS_OWN = /^salt\/(?:minion|beacon)\/([^/]+)\//;
const RELAY_PREFIX = /^syndic\/([^/]+)\//;

/** Sign-ins and cache refreshes, which grow with the fleet and mean nothing higher up. */
export const QUIET_TAGS = [
  "salt/auth",
  "key",
  "minion/refresh/*",
  "resource/refresh/*",
  "salt/presence/*",
  "minion_ping",
  "minion_start",
  "syndic_start",
];
const isChatter = compileGlobs(QUIET_TAGS);

/** Takes off the `syndic/ID/` that each stock relay puts in front of its second copy of an event. */
export function splitTag(tag: string): { relays: string[]; bare: string } {
  const relays: string[] = [];
  let bare = tag;
  for (let prefix = RELAY_PREFIX.exec(bare); prefix; prefix = RELAY_PREFIX.exec(bare)) {
    relays.push(prefix[1] ?? "");
    bare = bare.slice(prefix[0].length);
  }
  return { relays, bare };
}

/** The minions that an event claims to be from: by its tag, and by the id that a master leaves in a minion's event. */
export function speakersOf(bare: string, data: Buffer): string[] {
  const fields = new Fields(data, "an event's data");
  const ids = [MINIONS_OWN.exec(bare)?.[1], fields.text("cmd") === "_minion_event" ? fields.text("id") : undefined];
  return ids.filter((id) => id !== undefined);
}

export function isReserved(bare: string, from: "minion" | "relay"): boolean {
  return MASTERS_OWN.test(bare) || (from === "minion" && RELAYS_OWN.test(bare));
}

type Rules = Pick<BrineSettings["forward_events"], "allow" | "deny">;

/** `wanted` are the tags of reactor rules above, which may be written for the copy that has a relay's prefix. */
export function forwardingRule({ allow, deny }: Rules, wanted: string[] = []): (bare: string) => boolean {
  const [isAllowed, isDenied] = [compileGlobs(allow), compileGlobs(deny)];
  const matches = compileGlobs(wanted.flatMap((glob) => [glob, splitTag(glob).bare]));
  const isQuiet = (bare: string): boolean => isChatter(bare) && !matches(bare) && !matches(`syndic/relay/${bare}`);
  return (bare) => !isReserved(bare, "relay") && (isAllowed(bare) || !(isQuiet(bare) || isDenied(bare)));
}

/** Whether a rule's tag could match one that relays keep to themselves. It errs to yes. */
export function mayBeQuiet(glob: string): boolean {
  const [start = ""] = glob.split(/[*?[]/, 1);
  return ["syndic/", ...QUIET_TAGS].some(
    (quiet) => quiet.startsWith(start) || start.startsWith(quiet.replace("*", "")),
  );
}

/** The globs of the events that a stock relay sends up, and one with these rules does not, or does only in part. */
export function eventsKeptBelow(rules: Rules, wanted: string[] = []): string[] {
  const passes = forwardingRule(rules, wanted);
  return [...new Set([...QUIET_TAGS, ...rules.deny, ...RESERVED_TAGS])].filter((glob) => !passes(glob));
}
