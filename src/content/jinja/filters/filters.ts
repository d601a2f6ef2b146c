/** Every filter, and those that apply another filter or a test to each item. */
import { isTruthy } from "../../../python/repr.ts";
import { Opaque, type Value } from "../../../python/value.ts";
import { type Builtin, tableOf } from "../builtins.ts";
import type { Environment } from "../environment.ts";
import { fail, unsupported } from "../failures.ts";
import { bind, Callable, type Keywords } from "../objects.ts";
import { attributeOnly } from "../values/access.ts";
import { asText, misfit } from "../values/kinds.ts";
import { counted, Lazy } from "../values/sequences.ts";
import { Undefined } from "../values/undefined.ts";
import { ADDRESS_FILTERS } from "./addresses.ts";
import { DICT_FILTERS } from "./dicts.ts";
import { ENCODING_FILTERS } from "./encodings.ts";
import { type Getter, getterOf } from "./getters.ts";
import { NUMBER_FILTERS } from "./numbers.ts";
import { REGEX_FILTERS } from "./regex.ts";
import { SEQUENCE_FILTERS } from "./sequences.ts";
import { SET_FILTERS } from "./sets.ts";
import { TESTS } from "./tests.ts";
import { TEXT_FILTERS } from "./text.ts";

/** The filter or test that the first argument names, with the other arguments. */
function named(
  kind: "filter" | "test",
  [first = null, ...args]: Value[],
  keywords: Keywords,
  environment: Environment,
): Getter {
  const name = asText(first);
  const apply = (kind === "filter" ? FILTERS : TESTS).get(name) ?? unsupported(`the ${kind} '${name}'`);
  return (item) => apply(item, args, keywords, environment);
}

function* mapped(value: Value, args: Value[], keywords: Keywords, environment: Environment): Generator<Value> {
  if (!isTruthy(value)) return;
  if (args.length > 0) return yield* counted(value).map(named("filter", args, keywords, environment));
  const [attribute = null, fallback] = bind("map", { attribute: undefined, default: null }, args, keywords);
  yield* counted(value).map(getterOf(attribute, fallback));
}

function selecting(keeps: boolean, byAttribute: boolean): Builtin<Value> {
  function* selected(value: Value, args: Value[], keywords: Keywords, environment: Environment): Generator<Value> {
    if (!isTruthy(value)) return;
    if (byAttribute && args.length === 0) fail("the name of an attribute is missing");
    const get = getterOf(byAttribute ? (args[0] as Value) : null);
    const testArgs = args.slice(Number(byAttribute));
    const test = testArgs.length > 0 ? named("test", testArgs, keywords, environment) : isTruthy;
    yield* counted(value).filter((item) => test(get(item)) === keeps);
  }
  return (...given) => new Lazy(selected(...given));
}

export const FILTERS: Map<string, Builtin<Value>> = tableOf<Value>({
  ...TEXT_FILTERS,
  ...NUMBER_FILTERS,
  ...SEQUENCE_FILTERS,
  ...SET_FILTERS,
  ...DICT_FILTERS,
  ...ENCODING_FILTERS,
  ...REGEX_FILTERS,
  ...ADDRESS_FILTERS,
  method_call(value, [name = null, ...args], keywords) {
    if (value instanceof Opaque) misfit("method_call on", value);
    const method = attributeOnly(value, asText(name));
    if (method instanceof Undefined) return null;
    return method instanceof Callable ? method.call(args, keywords) : misfit("method_call on", method);
  },
  map: (...given) => new Lazy(mapped(...given)),
  select: selecting(true, false),
  reject: selecting(false, false),
  selectattr: selecting(true, true),
  rejectattr: selecting(false, true),
});

/** Salt has these, so a template that names one is declined only if it comes to use it. */
export const LEFT_TO_SALT = {
  test: new Set(["filter", "test"]),
  filter: new Set(
    `filesizeformat random striptags urlize wordwrap xmlattr xml combinations combinations_with_replacement compress
    permutations compare_dicts json_query json_encode_dict json_encode_list json_decode_dict
    json_decode_list mysql_to_dict to_entries from_entries check_whitelist_blacklist human_to_bytes strftime
    date_format rand_str random_str random_hash random_sample random_shuffle gen_mac mac_str_to_bytes dns_check
    http_query which get_uid file_hashsum is_empty is_text_file is_bin_file list_files`.split(/\s+/),
  ),
};
