/** How filters, tests and methods are declared. */
import { Opaque, type Value } from "../../python/value.ts";
import type { Environment } from "./environment.ts";
import { unsupported } from "./failures.ts";
import { spendOnText } from "./limits.ts";
import { bind, type Keywords, type Signature } from "./objects.ts";

export type Builtin<Self> = (self: Self, args: Value[], keywords: Keywords, environment: Environment) => Value;
export type Method<Self> = (self: Self, args: Value[], keywords: Keywords) => Value;

/** Parameters after the first, and what is done with them; or a function that reads its own arguments. */
export type Declared<Self, Raw = Builtin<Self>> = [Signature, (self: Self, ...args: Value[]) => Value] | Raw;
export type Filters = Record<string, Declared<Value>>;

/** In a signature, a parameter that must be given. */
export const NEEDED = undefined;

function payForText(value: unknown): void {
  if (typeof value === "string") spendOnText(value.length);
  else if (value instanceof Opaque) spendOnText(value.weight);
}

/** Each pays for the text that goes in and comes out. `named` lists those that take keywords, if not all do. */
export function tableOf<Self>(
  declared: Record<string, Declared<Self, Method<Self>>>,
  named: string[],
): Map<string, Method<Self>>;
export function tableOf<Self>(declared: Record<string, Declared<Self>>): Map<string, Builtin<Self>>;
export function tableOf<Self>(declared: Record<string, Declared<Self>>, named?: string[]): Map<string, unknown> {
  const entries = Object.entries(declared).map(([name, entry]): [string, Builtin<Self>] => {
    const run = Array.isArray(entry) ? bound(name, ...entry) : entry;
    const takesKeywords = named?.includes(name) ?? true;
    const builtin: Builtin<Self> = (self, args, keywords, environment) => {
      if (keywords.size > 0 && !takesKeywords) unsupported(`${name} with named arguments`);
      payForText(self);
      const result = run(self, args, keywords, environment);
      payForText(result);
      return result;
    };
    return [name, builtin];
  });
  return new Map(entries);
}

function bound<Self>(name: string, signature: Signature, body: (self: Self, ...args: Value[]) => Value): Method<Self> {
  const count = Object.keys(signature).length;
  return (self, args, keywords) =>
    body(self, ...(args.length === count && keywords.size === 0 ? args : bind(name, signature, args, keywords)));
}
