/** Loops over, lengths of and slices of any value. */
import { lengthOf } from "../../../python/repr.ts";
import { type Dict, Tuple, tuple, type Value } from "../../../python/value.ts";
import { fail } from "../failures.ts";
import { checkSize, spend, spendOnItems, spendOnText } from "../limits.ts";
import { HostObject } from "../objects.ts";
import { charactersOf } from "./characters.ts";
import { asCount, misfit } from "./kinds.ts";
import { markedLike, unmarked } from "./markup.ts";

/** A generator: always true, of no length, and empty once it has been read. */
export class Lazy extends HostObject {
  private readonly items: Iterable<Value>;

  constructor(source: Iterator<Value>) {
    super("a generator");
    // With no `return`, a reader that stops early leaves the rest for the next.
    const iterator = { next: () => source.next() };
    this.items = { [Symbol.iterator]: () => iterator };
  }

  override iterate(): Iterable<Value> {
    return this.items;
  }

  override item(key: Value): Value | undefined {
    return typeof key === "bigint" ? undefined : super.item(key);
  }

  override is(kind: string): boolean {
    return kind === "iterable";
  }
}

/** As in Python, keys may not come or go meanwhile. */
export function entriesOf(dict: Dict): Generator<[Value, Value]> {
  const keys = [...dict.keys()];
  spend(keys.length);
  function* entries(): Generator<[Value, Value]> {
    let at = 0;
    for (const entry of dict) {
      if (dict.size !== keys.length || entry[0] !== keys[at]) break;
      at++;
      yield entry;
    }
    if (dict.size !== keys.length || at !== keys.length) fail("a dict's keys changed during a loop over it");
  }
  return entries();
}

export function iterate(value: Value): Iterable<Value> {
  if (Array.isArray(value) || typeof value === "string") return value;
  if (value instanceof Map) return entriesOf(value).map(([key]) => key);
  return value instanceof HostObject ? value.iterate() : misfit("a loop over", value);
}

/** The items, each paid for as it is taken. */
export function* counted(value: Value): Generator<Value> {
  for (const item of iterate(value)) {
    spend(1);
    yield item;
  }
}

/** A new list. */
export function listOf(value: Value): Value[] {
  if (Array.isArray(value)) {
    spendOnItems(value.length);
    return value.slice();
  }
  const list: Value[] = [];
  for (const item of counted(value)) checkSize(list.push(item));
  return list;
}

export function sizeOf(value: Value): number {
  if (Array.isArray(value)) return value.length;
  if (value instanceof Map) return value.size;
  if (typeof value === "string") return lengthOf(value);
  return value instanceof HostObject ? value.size() : misfit("the length of", value);
}

/** A tuple if `original` is one. */
export const sequenceLike = (original: Value, items: Value[]): Value[] =>
  original instanceof Tuple ? tuple(items) : items;

export function sliceOf(value: Value, start: Value, stop: Value, step: Value): Value {
  const whole = unmarked(value);
  if (typeof whole !== "string" && !Array.isArray(whole)) return misfit("a slice of", value);
  spendOnText(whole.length);
  const items = typeof whole === "string" ? charactersOf(whole) : whole;
  const stride = step === null ? 1 : asCount(step) || fail("a slice's step is zero");
  const [lowest, highest] = stride > 0 ? [0, items.length] : [-1, items.length - 1];
  const bound = (given: Value, unset: number): number => {
    if (given === null) return unset;
    const index = asCount(given);
    return Math.min(highest, Math.max(lowest, index < 0 ? index + items.length : index));
  };
  const [from, to] = [bound(start, stride > 0 ? lowest : highest), bound(stop, stride > 0 ? highest : lowest)];
  if (typeof items === "string" && stride === 1) return markedLike(value, items.slice(from, to));

  const length = Math.max(0, Math.ceil((to - from) / stride));
  spend(length);
  const picked = Array.from({ length }, (_, index) => items[from + index * stride] as Value);
  return typeof whole === "string" ? markedLike(value, picked.join("")) : sequenceLike(value, picked);
}
