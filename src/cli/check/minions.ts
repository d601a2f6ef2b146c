/** Which minions speak a protocol that is too old, going by the grains that Salt has cached. */
import { readSaltCache } from "../../fleet/salt-data-cache.ts";
import { files } from "../../io/files.ts";
import { PROTOCOL_VERSION } from "../../link/salt-protocol.ts";
import { counted } from "../tree/words.ts";
import { type Check, type Item, listing } from "./finding.ts";

const READS_AT_ONCE = 16;
/** The first release of each series whose requests say version 3. Every later series does. */
const FIRST = new Map([
  [3006, 12],
  [3007, 4],
]);
const NEEDED = Array.from(FIRST, (release) => release.join(".")).join(", ");

/** Undefined for what is not the number of a release. */
export function canSignIn(release: string): boolean | undefined {
  const [, series, minor = 0] = /^(\d+)(?:\.(\d+))?/.exec(release) ?? [];
  if (series === undefined) return undefined;
  const first = FIRST.get(Number(series));
  return first === undefined ? Number(series) > Math.max(...FIRST.keys()) : Number(minor) >= first;
}

async function releaseOf(cachedir: string, name: string): Promise<Item & { can: boolean | undefined }> {
  try {
    const { grains } = await readSaltCache(files, cachedir, name);
    if (grains?.has("brineversion")) return { name, note: "Brine", can: true };
    const release = grains?.text("saltversion")?.slice(0, 40);
    return { name, note: release ?? "no cached grains", can: canSignIn(release ?? "") };
  } catch {
    return { name, note: "its cached grains cannot be read", can: undefined };
  }
}

export const checkMinions: Check = async ({ master, accepted }) => {
  const releases: Awaited<ReturnType<typeof releaseOf>>[] = [];
  for (let at = 0; at < accepted.length; at += READS_AT_ONCE) {
    const ids = accepted.slice(at, at + READS_AT_ONCE);
    releases.push(...(await Promise.all(ids.map((id) => releaseOf(master.cachedir, id)))));
  }
  const those = (wanted: boolean | undefined): Item[] =>
    releases.filter(({ can }) => can === wanted).map(({ name, note }) => ({ name, note }));
  const [old, unknown, fit] = [those(false), those(undefined), those(true)];
  const need = `Protocol version ${PROTOCOL_VERSION} needs Salt ${NEEDED} or later, or a vendor's backport of it.`;
  return [
    ...listing("blocker", `${counted(old.length, "minion")} would be too old to sign in. ${need}`, old),
    ...listing("warning", `The release of ${counted(unknown.length, "key")} is not known. ${need}`, unknown),
    {
      level: "ok",
      text: `${fit.length} of ${counted(accepted.length, "accepted key")} known to be new enough to sign in.`,
    },
  ];
};
