/** Python's `==`, and the keys of a dict, which go by it: 1, 1.0 and True are one key, and "1" is another. */
import { type Dict, isNumeric, Opaque, OrderedDict, Tuple, type Value } from "./value.ts";

export function equals(left: Value, right: Value): boolean {
  if (left instanceof Opaque) return left.equals(right);
  if (right instanceof Opaque) return right.equals(left);
  if (isNumeric(left) && isNumeric(right)) return left <= right && left >= right;
  if (Array.isArray(left) && Array.isArray(right)) {
    return left instanceof Tuple === right instanceof Tuple && sameItems(left, right);
  }
  return left instanceof Map && right instanceof Map ? sameEntries(left, right) : left === right;
}

/** Within a container, a value equals itself without being asked. */
export const isSame = (left: Value, right: Value): boolean => left === right || equals(left, right);

const sameItems = (left: Value[], right: Value[]): boolean =>
  left.length === right.length && left.every((item, index) => isSame(item, right[index] as Value));

function sameEntries(left: Dict, right: Dict): boolean {
  if (left.size !== right.size) return false;
  for (const [key, item] of left) {
    const other = dictGet(right, key);
    if (other === undefined || !isSame(item, other)) return false;
  }
  return (
    !(left instanceof OrderedDict && right instanceof OrderedDict) || sameItems([...left.keys()], [...right.keys()])
  );
}

/** The form in which `dict` holds this key, or else the key itself. */
export function keyIn(dict: Dict, key: Value): Value {
  if (typeof key === "string" || key === null || dict.has(key)) return key;
  if (!isNumeric(key)) return dict.keys().find((held) => equals(held, key)) ?? key;
  const float = Number(key);
  const forms = [float, float === 1, Number.isInteger(float) ? BigInt(float) : float];
  return forms.find((form) => dict.has(form) && equals(form, key)) ?? key;
}

export const dictGet = (dict: Dict, key: Value): Value | undefined => dict.get(keyIn(dict, key));
export const dictSet = (dict: Dict, key: Value, value: Value): Dict => dict.set(keyIn(dict, key), value);
