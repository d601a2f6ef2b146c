/** What the rendered files of a rule say to do, by the rules of Salt's state compiler. */
import { encodeValue } from "../../python/encode.ts";
import { byCodePoint } from "../../python/spelling.ts";
import { spell, type Value } from "../../python/value.ts";
import { Fields, itemsOf } from "../../wire/fields.ts";
import { pack, spliceArray, spliceMap } from "../../wire/msgpack.ts";
import { argumentsOfLow, jobArguments } from "../runners/call-arguments.ts";
import type { Form } from "../runners/inside/run.ts";

export type Action = { id: string; fun: string } & (
  | { form: "local"; load: Buffer; timeout: number | undefined }
  | { form: Form; arg: Buffer; ifNamed: Buffer | undefined }
);

interface Chunk {
  id: string;
  form: string;
  fun: string;
  low: Map<string, Value>;
  /** Its place among its `names`. */
  turn: number;
}

const JOB_FIELDS = ["tgt", "tgt_type", "ret", "delimiter", "metadata", "ret_config", "ret_kwargs"];
const JOB_OPTIONS = ["module_executors", "executor_opts", "master_id", "start_event"];
/** These reach a runner only if it has a parameter of that name. */
const INCIDENTAL = ["name", "order", "key"];
const LAST = 1_000_000;

/** Later ids replace earlier ones. Throws for a mistake in any, so that a reaction never runs in part. */
export function actionsOf(files: Value[]): Action[] {
  const high = new Map(files.flatMap((file) => [...idsIn(file)]));
  const chunks = [...high].flatMap(([id, body]) => (spell(id).startsWith("__") ? [] : chunksOf(id, body)));
  const cap = Math.max(
    1,
    ...chunks.map(({ low }) => (typeof low.get("order") === "bigint" ? orderOf(low, 0) + 100 : 0)),
  );
  const place = ({ low, turn }: Chunk): number => orderOf(low, cap) + turn / 10_000;
  const label = ({ form, low, fun }: Chunk): string => form + spell(low.get("name") ?? null) + fun;
  return chunks.sort((a, b) => place(a) - place(b) || byCodePoint(label(a), label(b))).map(actionOf);
}

function idsIn(file: Value): Map<Value, Value> {
  if (file instanceof Map) return file;
  if (file === null || file === "") return new Map();
  throw new Error("a reaction must be a mapping from ids to what they do");
}

function orderOf(low: Chunk["low"], cap: number): number {
  const order = low.get("order");
  if (order === "first" || order === "last") return order === "first" ? 0 : cap + LAST;
  if (typeof order !== "bigint" && typeof order !== "number") return cap;
  return order < 0 && cap > 0 ? Number(order) + cap + LAST : Number(order);
}

const keywordsIn = (items: Value[]): [string, Value][] =>
  items.flatMap((item) =>
    item instanceof Map ? [...item].map(([key, value]): [string, Value] => [spell(key), value]) : [],
  );

function chunksOf(id: Value, body: Value): Chunk[] {
  if (typeof id !== "string") throw new Error(`the id ${spell(id)} is not text; put it in quotes`);
  const calls = typeof body === "string" ? new Map([[body, []]]) : body;
  if (!(calls instanceof Map)) throw new Error(`${id} must hold a function, such as local.test.ping`);
  const forms = new Set<string>();
  return [...calls].flatMap(([key, items]): Chunk[] => {
    const [form = "", ...rest] = spell(key).split(".");
    if (form.startsWith("__")) return [];
    if (!Array.isArray(items)) throw new Error(`${id}: the arguments of ${spell(key)} must be a list`);
    const funs = [...(rest.length > 0 ? [rest.join(".")] : []), ...items.filter((item) => typeof item === "string")];
    const [fun] = funs;
    if (fun === undefined) throw new Error(`${id} names no function`);
    if (funs.length > 1) throw new Error(`${id} names several functions: ${funs.join(", ")}; is a colon missing?`);
    if (forms.has(form)) throw new Error(`${id} has ${form} twice; give each its own id`);
    forms.add(form);

    const low = new Map<string, Value>([["name", id], ...keywordsIn(items)]);
    const names = low.get("names") ?? [];
    if (!Array.isArray(names)) throw new Error(`${id}: names must be a list`);
    low.delete("names");
    if (names.length === 0) return [{ id, form, fun, low, turn: 0 }];
    return names.map((entry, index) => {
      const [name = entry, own] = entry instanceof Map ? ([...entry][0] ?? []) : [];
      const more = keywordsIn(Array.isArray(own) ? own : []);
      return { id, form, fun, low: new Map([...low, ["name", name], ...more]), turn: index + 1 };
    });
  });
}

/** The newer style: every argument is a keyword under `args`. */
function keywordsUnder(id: string, args: Value): Fields {
  const isPair = (item: Value): boolean => typeof item === "string" || (item instanceof Map && item.size === 1);
  if (Array.isArray(args) && args.every(isPair)) {
    const pairs = args.map((item) => (item instanceof Map ? item : new Map([[item, null]])));
    return new Fields(encodeValue(new Map(keywordsIn(pairs))), "args");
  }
  if (args instanceof Map) return new Fields(encodeValue(new Map(keywordsIn([args]))), "args");
  throw new Error(`${id}: args must be a mapping, or a list with one "name: value" in each item`);
}

function actionOf({ id, form, fun, low: given }: Chunk): Action {
  const low = new Fields(encodeValue(given), id);
  const args = given.get("args");
  const keywords = args === undefined ? undefined : jobArguments([], keywordsUnder(id, args));
  for (const [name, kind, expected] of [
    ["arg", "array", "a list"],
    ["kwarg", "map", "a mapping"],
  ] as const) {
    if (!keywords && ![kind, "nil", undefined].includes(low.kind(name)))
      throw new Error(`${id}: ${name} must be ${expected}`);
  }
  const only = (names: string[]) => [...low].filter(([name]) => names.includes(name));

  if (form === "runner" || form === "wheel") {
    const byName = !keywords && !(low.has("arg") && low.has("kwarg"));
    const ifNamed = byName ? spliceMap(only(INCIDENTAL)) : undefined;
    return { id, form, fun, arg: keywords ?? argumentsOfLow(low, INCIDENTAL), ifNamed };
  }
  if (form === "caller") throw new Error(`${id}: caller is for a minion's reactor; on a master use runner.salt.cmd`);
  if (form !== "local" && form !== "cmd") throw new Error(`${id}: ${form} is not local, runner or wheel`);
  if ((given.get("tgt") ?? null) === null) throw new Error(`${id} has no tgt`);
  const positional = itemsOf(low.kind("arg") === "array" ? low.needRaw("arg") : spliceArray([]), "arg");
  const arg = keywords ?? jobArguments(positional, low.kind("kwarg") === "map" ? low.needFields("kwarg") : []);
  const load = spliceMap([["fun", pack(fun)], ["arg", arg], ...only([...JOB_FIELDS, ...JOB_OPTIONS])]);
  return { id, form: "local", fun, load, timeout: [low.number("timeout")].find(Number.isFinite) };
}
