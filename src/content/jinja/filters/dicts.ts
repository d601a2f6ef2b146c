/** Salt's filters for dicts within dicts. */
import { isTruthy } from "../../../python/repr.ts";
import { type Dict, OrderedDict, type Value } from "../../../python/value.ts";
import { traverse } from "../../render/traverse.ts";
import { type Filters, NEEDED } from "../builtins.ts";
import { unsupported } from "../failures.ts";
import { extend, fill } from "../methods/collections.ts";
import { split } from "../methods/cutting.ts";
import { store } from "../values/keys.ts";
import { asDict, asList, asPlainText } from "../values/kinds.ts";

/** Changes, in place, what is at the end of a path. Whatever is in the way of the path is replaced with a dict. */
function atPath(change: (held: Value, given: Value, newDict: () => Dict) => Value): Filters[string] {
  return [
    { keys: NEEDED, value: NEEDED, delimiter: ":", ordered_dict: false },
    (root, path, given, delimiter, ordered) => {
      const newDict = (): Dict => (isTruthy(ordered) ? new OrderedDict() : new Map());
      // Salt cuts the last key off from the right, which differs if a longer delimiter overlaps itself.
      if (asPlainText(delimiter).length !== 1) unsupported("a delimiter that is not one character");
      const keys = split(asPlainText(path), delimiter, -1);
      const last = keys.pop() as string;
      let dict = asDict(root);
      for (const key of keys) {
        if (!(dict.get(key) instanceof Map)) store(dict, key, newDict());
        dict = dict.get(key) as Dict;
      }
      store(dict, last, change(dict.get(last) ?? null, given, newDict));
      return root;
    },
  ];
}

function extended(held: Value, items: Value): Value {
  const list = asList(held ?? []);
  extend(list, items);
  return list;
}

function traverseFilter(data: Value, path: Value, fallback: Value, delimiter: Value): Value {
  const found = traverse(data, path, delimiter);
  return found === undefined ? fallback : found;
}

export const DICT_FILTERS: Filters = {
  traverse: [{ key: NEEDED, default: null, delimiter: ":" }, traverseFilter],
  set_dict_key_value: atPath((_held, given) => given),
  update_dict_key_value: atPath((held, given, newDict) => fill(asDict(held ?? newDict()), [given])),
  append_dict_key_value: atPath((held, given) => extended(held, [given])),
  extend_dict_key_value: atPath(extended),
};
