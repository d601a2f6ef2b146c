/** Keys are on this host or at a relay below it. The rest of the command treats both alike. */
import type { Change, KeyAct, RelayStanding } from "../../control/keys/procedures.ts";
import type { KeyState } from "../../fleet/key-folders.ts";
import { byCodePoint } from "../../python/spelling.ts";

/** "local" is the master's own key pair. */
export type KeyGroup = KeyState | "local";

export interface Key {
  place: Place;
  group: KeyGroup;
  name: string;
  /** SHA-256. Null on this host until the key is read, and empty if its relay has not said. */
  finger: string | null;
}

export type ChangeOptions = Omit<Change, "keys">;

/** Its path is empty for this host. */
export interface Place extends RelayStanding {
  /** In every state. */
  find(globs: string[]): Promise<Key[]>;
  /** For each key its PEM, or null if it has gone. */
  read(keys: Key[]): Promise<(string | null)[]>;
  /** For each key why it was not changed, or null. */
  change(act: KeyAct, keys: Key[], options: ChangeOptions): Promise<(string | null)[]>;
}

export const HERE: RelayStanding = { path: [], reports: true, current: true, unlisted: 0 };

export const isHere = ({ path }: Place): boolean => path.length === 0;

/** No id has a slash. */
export const nameOf = ({ path }: Place): string => path.join("/");

/** To follow the name of a key. */
export const at = (place: Place): string => (isHere(place) ? "" : ` at ${nameOf(place)}`);

export const stateWord = (group: KeyGroup): string => (group === "pending" ? "unaccepted" : group);

export const byName = (left: Key, right: Key): number => byCodePoint(left.name.toLowerCase(), right.name.toLowerCase());
