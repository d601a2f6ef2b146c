/** What a template can hold besides data. It reaches an object only through these methods, never by a property. */
import { Binary, DateTime, Opaque, type Value } from "../../python/value.ts";
import { fail, unsupported } from "./failures.ts";

export type Keywords = ReadonlyMap<string, Value>;
export const NO_KEYWORDS: Keywords = new Map();

/** Whatever a subclass leaves alone is declined. */
export abstract class HostObject extends Opaque {
  constructor(readonly typeName: string) {
    super(typeName);
  }

  /** `object.name`. Undefined means that Python's object is sure to have no such attribute. */
  attribute(name: string): Value | undefined {
    return unsupported(`the attribute '${name}' of ${this.typeName}`);
  }

  /** `object[key]`. Undefined means that there is no such item, and then an attribute is tried. */
  item(_key: Value): Value | undefined {
    return unsupported(`a subscript of ${this.typeName}`);
  }

  contains(_item: Value): boolean {
    return unsupported(`'in' on ${this.typeName}`);
  }

  iterate(): Iterable<Value> {
    return unsupported(`a loop over ${this.typeName}`);
  }

  size(): number {
    return unsupported(`the length of ${this.typeName}`);
  }

  call(_args: Value[], _keywords: Keywords): Value {
    return unsupported(`a call of ${this.typeName}`);
  }

  /** The answer to Jinja's test of this name. */
  is(kind: "mapping" | "sequence" | "iterable" | "callable"): boolean {
    return unsupported(`the test '${kind}' on ${this.typeName}`);
  }

  override spelled(): string {
    return unsupported(`printing ${this.typeName}`);
  }

  override equals(other: Value): boolean {
    return other === this || unsupported(`comparing ${this.typeName}`);
  }
}

export type Body = (args: Value[], keywords: Keywords) => Value;

/** A function that takes any value, even one that is undefined. */
export class Callable extends HostObject {
  constructor(
    readonly name: string,
    private readonly body: Body,
  ) {
    super(`the function ${name}`);
  }

  override call(args: Value[], keywords: Keywords): Value {
    return this.body(args, keywords);
  }

  override is(kind: string): boolean {
    return kind === "callable";
  }
}

/** A function whose arguments are plain data, at least on the outside: a call with a macro, say, is declined. */
export function dataFunction(name: string, body: Body): Callable {
  return new Callable(name, (args, keywords) => {
    for (const value of [...args, ...keywords.values()]) {
      if (!(value instanceof Opaque) || value instanceof Binary || value instanceof DateTime) continue;
      // One that is undefined says so here.
      value.isTruthy();
      unsupported(`passing ${value.repr} to ${name}`);
    }
    return body(args, keywords);
  });
}

/** Parameters in their order, each with its default, or with `undefined` if it must be given. */
export type Signature = Readonly<Record<string, Value | undefined>>;

/** Matches a call's arguments to parameters as Python does, and gives their values in order. */
export function bind(name: string, signature: Signature, args: Value[], keywords: Keywords): Value[] {
  const parameters = Object.keys(signature);
  if (args.length > parameters.length) unsupported(`${name} with ${args.length} arguments`);
  for (const keyword of keywords.keys()) {
    const index = parameters.indexOf(keyword);
    if (index < 0) unsupported(`the argument '${keyword}' of ${name}`);
    if (index < args.length) fail(`${name} got two values for '${keyword}'`);
  }
  return parameters.map((parameter, index) => {
    const value =
      index < args.length ? args[index] : keywords.has(parameter) ? keywords.get(parameter) : signature[parameter];
    return value === undefined ? fail(`${name} needs the argument '${parameter}'`) : value;
  });
}

const shared = new WeakSet<object>();

/** Marks a value that outlives a render, and all within it. A template that would change it is declined. */
export function share<Shared extends Value>(value: Shared): Shared {
  if ((Array.isArray(value) || value instanceof Map) && !shared.has(value)) {
    shared.add(value);
    for (const item of value.values()) share(item);
  }
  return value;
}

const wrapped = new WeakSet<object>();

/** Marks a list or dict that some releases of Salt put in a class of their own, which a few ways of printing show. */
export function wrap<Container extends object>(container: Container): Container {
  wrapped.add(container);
  return container;
}

export const isWrapped = (container: object): boolean => wrapped.has(container);

/** Call it before changing a list or dict in place. */
export function changeable<Container extends object>(container: Container): Container {
  return shared.has(container) ? unsupported("changing a value that renders share") : container;
}
