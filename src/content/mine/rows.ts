/** The values of a mine, which stay bytes from the minion that sends them to the one that asks. */

import { digestOf } from "../../jobs/job.ts";
import { entriesOf, kindOf, textOf } from "../../wire/fields.ts";
import { NIL } from "../../wire/msgpack.ts";
import { Writer } from "../../wire/writer.ts";
import type { Query } from "./query.ts";

/** A minion wraps a value that has an `allow_tgt` in a map with these keys. */
const WRAPPER_MARK = "__saltmine_acl__";
const WRAPPED = "__data__";
const MARK_BYTES = Buffer.from(WRAPPER_MARK);

export type Row = [fun: string, minion: string, value: Buffer];

/** Who may read a value, if not everybody. */
export interface Allowed {
  tgt: Buffer;
  type: string;
}

export function unwrap(stored: Buffer): { value: Buffer; allowed?: Allowed } {
  if (kindOf(stored) !== "map" || !stored.includes(MARK_BYTES)) return { value: stored };
  const fields = new Map(entriesOf(stored, "a mine value").map(([key, value]) => [textOf(key), value]));
  if (!fields.has(WRAPPER_MARK)) return { value: stored };
  const [value = NIL, tgt, type] = [WRAPPED, "allow_tgt", "allow_tgt_type"].map((key) => fields.get(key));
  return tgt ? { value, allowed: { tgt, type: type ? (textOf(type) ?? "") : "glob" } } : { value };
}

const writer = new Writer();

/** As `mine.get` gives it, with a digest by which another master can tell that it has it already. */
export interface Answer {
  packed: Buffer;
  digest: string;
}

export function answerOf(rows: Row[], nested: boolean): Answer {
  const writeByMinion = (some: Row[]): void => {
    writer.mapHead(some.length);
    for (const [, minion, value] of some) writer.text(minion).bytes(value);
  };
  writer.begin();
  if (nested) {
    const byFunction = Map.groupBy(rows, ([fun]) => fun);
    writer.mapHead(byFunction.size);
    for (const [fun, some] of byFunction) {
      writer.text(fun);
      writeByMinion(some);
    }
  } else {
    writeByMinion(rows);
  }
  const packed = writer.finish();
  return { packed, digest: digestOf(packed) };
}

/** Throws a `PeerError` for an answer that is malformed. */
export function rowsOf(packed: Buffer, { nested, functions }: Pick<Query, "nested" | "functions">): Row[] {
  const named = (map: Buffer) =>
    entriesOf(map, "a mine's answer").map(([key, value]) => [textOf(key) ?? "", value] as const);
  const byFunction = nested ? [...named(packed)] : functions.map((fun) => [fun, packed] as const);
  return byFunction.flatMap(([fun, map]) =>
    functions.includes(fun) ? Array.from(named(map), ([minion, value]): Row => [fun, minion, value]) : [],
  );
}

/** Templates loop over an answer, so its order is Salt's: that of a list, and otherwise by id whatever the case. */
export function inSaltsOrder<Item>(items: Item[], idOf: (item: Item) => string, list?: ReadonlySet<string>): Item[] {
  const places = list && new Map(list.values().map((id, place) => [id, place]));
  const keyed = items.map((item) => ({ item, key: places?.get(idOf(item)) ?? idOf(item).toLowerCase() }));
  return keyed
    .sort((left, right) => Number(left.key > right.key) - Number(left.key < right.key))
    .map(({ item }) => item);
}
