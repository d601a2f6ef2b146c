/** Follows a path such as `users:0:name` as Salt's `traverse_dict_and_list` does. */
import { typedScalar } from "../../config/yaml-scalars.ts";
import { dictGet } from "../../python/equality.ts";
import { Binary, DateTime, Opaque, type Value } from "../../python/value.ts";
import { fail, unsupported } from "../jinja/failures.ts";
import { spend, spendOnText } from "../jinja/limits.ts";
import { HostObject } from "../jinja/objects.ts";
import { isList } from "./merge.ts";
import { loadYaml } from "./yaml/load.ts";

type Step = string | bigint;

const WORD = /^\w[\w./@-]*$/;
/** What Salt leaves as text without asking YAML, and what YAML cannot make a key of. */
const NO_OTHER_KEY = /^ *((---|\.\.\.) *)?$|^\d*_[\d_]*$|[\t\r\n]|^[*@`,[\]{}%]|^[|!]$/;

/** A key that a dict lacks is read as YAML, and tried again. A grain may be the key, so each pattern takes linear time. */
export function secondReading(key: string): Value {
  spendOnText(key.length);
  if (NO_OTHER_KEY.test(key)) return key;
  if (WORD.test(key) && !/^0.*_/.test(key)) return key === "None" ? null : typedScalar(key);
  const hasStraySpace = key.includes("_") && (key.startsWith(" ") || key.endsWith(" "));
  if (hasStraySpace || key.includes("#")) unsupported("a # or a stray space in the path of a key");
  const read = loadYaml(key);
  return read instanceof Object ? key : read;
}

function inList(list: Value[], step: Step): Value | undefined {
  spend(list.length);
  // Python also reads the digits of other scripts, and has its own idea of white space.
  if (/[^\P{Nd}0-9]|[^\P{Z} ]|\p{Cc}/u.test(String(step))) unsupported("this index of a list");
  const digits = /^ *([-+]?\d+(?:_\d+)*) *$/.exec(String(step))?.[1]?.replaceAll("_", "");
  const key = digits === undefined ? step : BigInt(digits);
  for (const item of list) {
    const found = item instanceof Map ? dictGet(item, key) : undefined;
    if (found !== undefined) return found;
  }
  return digits === undefined ? undefined : list.at(Number(digits));
}

function inValue(value: Value, step: Step): Value | undefined {
  if (isList(value)) return inList(value, step);
  if (value instanceof Map) {
    const found = dictGet(value, step);
    return found !== undefined || typeof step !== "string" ? found : dictGet(value, secondReading(step));
  }
  if (value instanceof HostObject && value.is("mapping")) return value.item(step);
  const isData = !(value instanceof Opaque) || value instanceof Binary || value instanceof DateTime;
  return isData && typeof step === "string" ? undefined : unsupported("a path into what is neither a dict nor a list");
}

export function stepsOf(path: Value, delimiter: Value = ":"): Step[] {
  if (typeof path === "string") {
    if (typeof delimiter !== "string") unsupported("a delimiter that is not text");
    return delimiter === "" ? fail("the delimiter is empty") : path.split(delimiter);
  }
  const steps = Array.isArray(path) ? path : [path];
  const areSteps = steps.every((step) => typeof step === "string" || typeof step === "bigint");
  return areSteps ? steps : unsupported("a path that is neither text nor whole numbers");
}

/** Undefined if nothing is there. */
export function traverse(data: Value, path: Value, delimiter: Value = ":"): Value | undefined {
  let value: Value | undefined = data;
  for (const step of stepsOf(path, delimiter)) {
    value = inValue(value, step);
    if (value === undefined) return undefined;
  }
  return value;
}
