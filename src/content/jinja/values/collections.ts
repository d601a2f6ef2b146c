/** Python's collections other than lists, tuples and dicts. */
import { type Dict, OrderedDict, tuple, type Value } from "../../../python/value.ts";
import { unsupported } from "../failures.ts";
import { HostObject, isWrapped } from "../objects.ts";
import { isMatch } from "./compare.ts";
import { lookUp, store } from "./keys.ts";
import { counted, entriesOf } from "./sequences.ts";

abstract class Collection extends HostObject {
  override contains(wanted: Value): boolean {
    return counted(this).some((item) => isMatch(item, wanted));
  }

  override item(key: Value): Value | undefined {
    return typeof key === "bigint" ? undefined : super.item(key);
  }

  override is(kind: string): boolean {
    return kind === "iterable";
  }

  override isTruthy(): boolean {
    return this.size() > 0;
  }
}

export class Range extends Collection {
  constructor(
    private readonly start: bigint,
    private readonly stop: bigint,
    private readonly step: bigint,
  ) {
    super("a range");
  }

  override size(): number {
    const { start, stop, step } = this;
    return Math.max(0, Number((stop - start + step - (step > 0n ? 1n : -1n)) / step));
  }

  override *iterate(): Generator<Value> {
    for (let left = this.size(), value = this.start; left > 0; left--, value += this.step) yield value;
  }

  override item(key: Value): Value | undefined {
    if (typeof key !== "bigint") return super.item(key);
    const index = key < 0n ? key + BigInt(this.size()) : key;
    return index >= 0n && index < this.size() ? this.start + index * this.step : undefined;
  }

  override is(kind: string): boolean {
    return kind === "iterable" || kind === "sequence";
  }

  override spelled(): string {
    return `range(${this.start}, ${this.stop}${this.step === 1n ? "" : `, ${this.step}`})`;
  }
}

/** What `keys()`, `values()` and `items()` give. It follows its dict. */
export class View extends Collection {
  constructor(
    private readonly dict: Dict,
    readonly part: "keys" | "values" | "items",
  ) {
    super(`a dict's ${part}()`);
  }

  get className(): string {
    if (isWrapped(this.dict)) unsupported(`printing ${this.typeName} of grains, pillar or options`);
    return `${this.dict instanceof OrderedDict ? "o" : ""}dict_${this.part}`;
  }

  override size(): number {
    return this.dict.size;
  }

  override iterate(): Iterable<Value> {
    const { part } = this;
    return entriesOf(this.dict).map((entry) => (part === "items" ? tuple(entry) : entry[part === "keys" ? 0 : 1]));
  }

  override contains(wanted: Value): boolean {
    if (this.part === "items") unsupported(`'in' on ${this.typeName}`);
    return this.part === "keys" ? lookUp(this.dict, wanted) !== undefined : super.contains(wanted);
  }
}

/** A set. Python's order for one differs from process to process, so only what needs no order is allowed. */
export class Unordered extends Collection {
  private readonly held: Dict = new Map();

  constructor(items: Iterable<Value>) {
    super("a set");
    for (const item of items) store(this.held, item, null);
  }

  get members(): Value[] {
    return [...this.held.keys()];
  }

  override size(): number {
    return this.held.size;
  }

  override iterate(): Value[] {
    return this.held.size > 1 ? unsupported("the order of a set") : this.members;
  }

  override contains(wanted: Value): boolean {
    return lookUp(this.held, wanted) !== undefined;
  }
}
