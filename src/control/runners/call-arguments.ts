/** Between a function's arguments as a job has them, and the other shapes in which Salt writes them. */
import { KEYWORDS_MARK } from "../../exec/argument-text.ts";
import { Fields, itemsOf, kindOf } from "../../wire/fields.ts";
import { pack, spliceArray, spliceMap } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { skipValue } from "../../wire/scan.ts";

/** Packed values, by name. */
export type Keywords = Iterable<readonly [name: string, value: Buffer]>;

export function jobArguments(positional: Iterable<Buffer>, keywords: Keywords): Buffer {
  const named = new Map(keywords);
  named.delete(KEYWORDS_MARK);
  return spliceArray([...positional, ...(named.size > 0 ? [spliceMap([[KEYWORDS_MARK, pack(true)], ...named])] : [])]);
}

/** Throws unless the bytes are one list and no more. They are spliced into other messages, beside the function's name. */
export function checkArguments(arg: Buffer): void {
  if (kindOf(arg) !== "array" || skipValue(arg, 0) !== arg.length)
    throw new PeerError("a runner's arguments must be one list");
  // Its last event must not be what finds a fault in them.
  funArgsOf(arg);
}

/** As in a runner's events, where keywords are not marked. */
export function funArgsOf(arg: Buffer): Buffer {
  const unmarked = (item: Buffer) => (kindOf(item) === "map" ? new Fields(item, "arg").rewrite([KEYWORDS_MARK]) : item);
  return spliceArray(Array.from(itemsOf(arg, "arg"), unmarked));
}

/** Salt's "low data" has `arg` and `kwarg`, or else the keywords themselves beside the fields named in `own`. */
export function argumentsOfLow(low: Fields, own: readonly string[]): Buffer {
  const given = (name: string): boolean => (low.kind(name) ?? "nil") !== "nil";
  const flat = low.has("arg") && low.has("kwarg") ? [] : [...low];
  return jobArguments(given("arg") ? itemsOf(low.needRaw("arg"), "arg") : [], [
    ...flat.filter(([name]) => !["arg", "kwarg", ...own].includes(name)),
    ...(given("kwarg") ? low.needFields("kwarg") : []),
  ]);
}
