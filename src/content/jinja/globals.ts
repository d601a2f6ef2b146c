/** The functions that every template has. */
import { type Dict, OrderedDict, type Value } from "../../python/value.ts";
import { fail, unsupported } from "./failures.ts";
import { fill } from "./methods/collections.ts";
import { type Body, bind, Callable, HostObject } from "./objects.ts";
import { Range } from "./values/collections.ts";
import { asInteger } from "./values/kinds.ts";
import { textOf } from "./values/text.ts";

/** The limit of Jinja's sandbox. */
const RANGE_MAX = 100_000;

export class Namespace extends HostObject {
  constructor(readonly members: Dict) {
    super("a namespace");
  }

  override attribute(name: string): Value | undefined {
    return name.startsWith("_") ? super.attribute(name) : this.members.get(name);
  }

  override item(): undefined {
    return undefined;
  }

  override is(): boolean {
    return false;
  }
}

class Cycler extends HostObject {
  private at = 0;

  constructor(private readonly items: Value[]) {
    super("a cycler");
  }

  override attribute(name: string): Value | undefined {
    if (name === "current") return this.items[this.at];
    if (name !== "next" && name !== "reset") return super.attribute(name);
    return new Callable(name, (args, keywords) => {
      bind(name, {}, args, keywords);
      const current = this.items[this.at] as Value;
      this.at = name === "next" ? (this.at + 1) % this.items.length : 0;
      return name === "next" ? current : null;
    });
  }
}

const FUNCTIONS: Record<string, Body> = {
  dict: (args, keywords) => fill(new Map(), args, keywords),
  odict: (args, keywords) => fill(new OrderedDict(), args, keywords),
  namespace: (args, keywords) => new Namespace(fill(new Map(), args, keywords)),
  cycler: (args, { size }) => (args.length > 0 && size === 0 ? new Cycler(args) : fail("a cycler needs items")),
  range(args, keywords) {
    if (args.length === 0 || args.length > 3 || keywords.size > 0) fail("range takes one to three numbers");
    const [start = 0n, stop = 0n, step = 1n] = (args.length === 1 ? [0n, ...args] : args).map(asInteger);
    const range = new Range(start, stop, step || fail("a range's step is zero"));
    return range.size() > RANGE_MAX ? fail(`a range has over ${RANGE_MAX} items`) : range;
  },
  joiner(args, keywords) {
    const [separator = null] = bind("joiner", { sep: ", " }, args, keywords);
    let calls = 0;
    return new Callable("joiner", (...given) => {
      bind("a joiner", {}, ...given);
      return calls++ === 0 ? "" : separator;
    });
  },
  raise: (args, keywords) => fail(textOf(bind("raise", { msg: undefined }, args, keywords)[0] ?? null)),
};

const LEFT_TO_SALT = ["lipsum", "show_full_context", "ifelse"];

export const GLOBALS = new Map<string, Value>([
  ...Object.entries(FUNCTIONS).map(([name, body]) => [name, new Callable(name, body)] as const),
  ...LEFT_TO_SALT.map((name) => [name, new Callable(name, () => unsupported(`the function ${name}`))] as const),
]);
