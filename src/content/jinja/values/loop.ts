import type { Value } from "../../../python/value.ts";
import { fail } from "../failures.ts";
import { Callable, HostObject, type Keywords } from "../objects.ts";
import { isEqual } from "./compare.ts";
import { iterate, Lazy, listOf, sizeOf } from "./sequences.ts";
import { Undefined } from "./undefined.ts";

/** The variable `loop`. Like Jinja's it looks ahead only when asked, which shows if a loop changes what it goes over. */
export class Loop extends HostObject {
  private iterator: Iterator<Value>;
  private index = -1;
  private length?: number;
  private previous?: Value;
  private current?: Value;
  private following?: Value;
  private lastSeen?: Value[];

  constructor(
    private readonly items: Value,
    private readonly depth: number,
    private readonly recurse?: (items: Value) => string,
  ) {
    super("'loop'");
    this.iterator = iterate(items)[Symbol.iterator]();
  }

  /** Undefined at the end. */
  advance(): Value | undefined {
    const item = this.peek();
    if (item === undefined) return undefined;
    this.previous = this.current;
    this.current = item;
    this.following = undefined;
    this.index++;
    return item;
  }

  override attribute(name: string): Value | undefined {
    const { index } = this;
    switch (name) {
      case "index":
      case "index0":
        return BigInt(index + Number(name === "index"));
      case "revindex":
      case "revindex0":
        return BigInt(this.size() - index - Number(name === "revindex0"));
      case "depth":
      case "depth0":
        return BigInt(this.depth + Number(name === "depth"));
      case "length":
        return BigInt(this.size());
      case "first":
        return index === 0;
      case "last":
        return this.peek() === undefined;
      case "previtem":
      case "nextitem": {
        const item = name === "previtem" ? this.previous : this.peek();
        return item === undefined ? new Undefined(`there is no loop.${name}`) : item;
      }
      case "cycle":
      case "changed":
        return new Callable(`loop.${name}`, (args, keywords) => {
          if (keywords.size > 0 || args.length === 0) fail(`loop.${name} needs arguments, without names`);
          return name === "cycle" ? (args[this.index % args.length] as Value) : this.changed(args);
        });
      default:
        return super.attribute(name);
    }
  }

  override item(key: Value): Value | undefined {
    return typeof key === "string" ? undefined : super.item(key);
  }

  override call(args: Value[], keywords: Keywords): Value {
    if (!this.recurse) fail("only a loop that is marked 'recursive' can be called");
    return args.length === 1 && keywords.size === 0 ? this.recurse(args[0] as Value) : super.call(args, keywords);
  }

  override size(): number {
    if (this.length === undefined && this.items instanceof Lazy) {
      const rest = listOf(this.items);
      this.iterator = rest.values();
      this.length = this.index + 1 + Number(this.following !== undefined) + rest.length;
    }
    this.length ??= sizeOf(this.items);
    return this.length;
  }

  private peek(): Value | undefined {
    if (this.following === undefined) this.following = this.iterator.next().value;
    return this.following;
  }

  private changed(values: Value[]): boolean {
    if (this.lastSeen && isEqual(this.lastSeen, values)) return false;
    this.lastSeen = values;
    return true;
  }
}
