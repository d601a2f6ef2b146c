/** The data of `salt/job/JID/new`. */
import type { Fields } from "../wire/fields.ts";
import { NIL, pack, packMap } from "../wire/msgpack.ts";

const COPIED = ["tgt", "user", "fun", "arg"];
/** The jid, the stamp, the type of target and the names of the fields. */
const OTHER_BYTES_MAX = 512;
const STRING_HEADER_BYTES_MAX = 3;

export interface NewJob {
  jid: string;
  load: Fields;
  minions: string[];
  /** Ids in a list that are known nowhere. */
  missing: string[];
}

/**
 * Above `bytesMax` the bus puts a word in place of the largest field. The `salt` command would take each of its letters
 * for a minion, so the lists are cut to fit, and `minion_count` is added. The reply to that command names everyone.
 */
export function newEvent({ jid, load, minions, missing }: NewJob, bytesMax: number): Buffer {
  const said = { jid, tgt_type: load.text("tgt_type") ?? "glob" };
  const copied = Object.fromEntries(COPIED.map((key) => [key, load.raw(key) ?? NIL]));
  const lists = { minions: pack(minions), missing: pack(missing) };
  const listBytes = lists.minions.length + lists.missing.length;
  // A field that is larger than the lists is trimmed before them.
  const kept = Object.values(copied).filter(({ length }) => length <= listBytes);
  let room = kept.reduce((left, { length }) => left - length, bytesMax - OTHER_BYTES_MAX);
  if (listBytes <= room) return packMap(said, { ...lists, ...copied });

  const fitting = (ids: string[]): string[] => {
    const count = ids.findIndex((id) => {
      room -= Buffer.byteLength(id) + STRING_HEADER_BYTES_MAX;
      return room < 0;
    });
    return count < 0 ? ids : ids.slice(0, count);
  };
  return packMap(
    { ...said, missing: fitting(missing), minions: fitting(minions), minion_count: minions.length },
    copied,
  );
}
