/** Which places a command looks at, and what it finds there. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Calling } from "../../control/call.ts";
import { KEY_STATES } from "../../fleet/key-folders.ts";
import { messageOf } from "../../observe/message.ts";
import { compileGlobs } from "../../wire/glob.ts";
import { fingerprint } from "../../wire/public-key.ts";
import type { KeyFlags } from "./flags.ts";
import { openFolders } from "./folders.ts";
import { byName, isHere, type Key, nameOf, type Place } from "./place.ts";
import { isNotRunning, lowerPlaces, ownPlace } from "./through-master.ts";
import { warn } from "./warn.ts";

export interface Found {
  /** This host comes first, unless `--at` leaves it out. */
  places: Place[];
  keys: Key[];
  /** The accepted and pending keys of each id that different keys claim, in any place. */
  conflicts: Map<string, Key[]>;
}

/** `own` says whether the master must be asked for its own keys too, or only should be if it runs. */
export interface Reach {
  master: Calling;
  own: "folders" | "master" | "master if it runs";
}

export async function findKeys(settings: MasterSettings, flags: KeyFlags, reach: Reach, match: string): Promise<Found> {
  const { master, own } = reach;
  const needed = own === "master" || flags.at !== undefined;
  const relays = await (flags.here && own === "folders" ? undefined : lowerPlaces(master))?.catch((error) => {
    if (needed) throw error;
    if (!isNotRunning(error)) warn(`only the folders of this host are used: ${messageOf(error)}`);
  });
  const here = relays && own !== "folders" ? ownPlace(master) : await openFolders(settings, flags["config-dir"]);
  const everywhere = [here, ...(flags.here ? [] : (relays ?? []))];
  const places = flags.at === undefined ? everywhere : named(relays ?? [], flags.at);

  const all = await Array.fromAsync(everywhere, async (place) => inOrder(await place.find(match.split(","))));
  const keys = all.flat();
  return { places, keys: keys.filter(({ place }) => places.includes(place)), conflicts: await conflictsIn(keys) };
}

function inOrder(keys: Key[]): Key[] {
  const sorted = keys.toSorted(byName);
  return (["local", ...KEY_STATES] as const).flatMap((group) => sorted.filter((key) => key.group === group));
}

function named(relays: Place[], globs: string): Place[] {
  const isNamed = (glob: string) => (relay: Place) =>
    [nameOf(relay), relay.path.at(-1) ?? ""].some(compileGlobs([glob]));
  const unknown = globs.split(",").find((glob) => !relays.some(isNamed(glob)));
  if (unknown === undefined) return relays.filter((relay) => globs.split(",").some((glob) => isNamed(glob)(relay)));
  throw new Error(`no relay below this master matches "${unknown}"; brine tree shows them`);
}

async function conflictsIn(keys: Key[]): Promise<Found["conflicts"]> {
  const claims = keys.filter(({ group, finger }) => (group === "accepted" || group === "pending") && finger !== "");
  const shared = [...Map.groupBy(claims, ({ name }) => name)].filter(
    ([, rivals]) => rivals.length > 1 && !rivals.every(({ place }) => isHere(place)),
  );
  for (const key of shared.flatMap(([, rivals]) => rivals)) {
    key.finger ??= fingerprint((await key.place.read([key]))[0] ?? "", "sha256");
  }
  return new Map(shared.filter(([, rivals]) => differ(rivals)));
}

export const differ = (keys: Key[]): boolean => keys.some(({ finger }) => finger !== keys[0]?.finger);
