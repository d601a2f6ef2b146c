import { KEYWORDS_MARK, packArgument, splitKeyword } from "../../exec/argument-text.ts";
import { Refused } from "../../jobs/access/refused.ts";
import { Fields, itemsOf, kindOf, textOf } from "../../wire/fields.ts";
import { pack, spliceArray, spliceMap, unpack } from "../../wire/msgpack.ts";
import { itemsAt } from "../runners/job-summary.ts";

/** Reading YAML holds the event loop, for about a millisecond a kilobyte. Text of several lines is never YAML. */
const PARSED_CHARACTERS_MAX = 64 * 1024;
const ARGUMENTS_MAX = 1000;
const JID_DIGITS = 20;
const TRUE = pack(true);

/** A master reads a peer's text as the command line would. Keywords go last, in one marked map. */
export function parsedArguments(load: Fields): Buffer {
  const unparsed = itemsAt(load, "no_parse").map(textOf);
  const positional: Buffer[] = [];
  const keywords = new Map<string, Buffer>();
  let [count, characters] = [0, 0];

  function parse(text: string): Buffer {
    if (!text.includes("\n")) characters += text.length;
    if (characters > PARSED_CHARACTERS_MAX) throw new Refused("the arguments have too much text; send it as keywords");
    return packArgument(text);
  }

  for (const arg of itemsOf(load.needRaw("arg"), "arg")) {
    if (++count > ARGUMENTS_MAX) throw new Refused(`there are over ${ARGUMENTS_MAX} arguments`);
    const text = kindOf(arg) === "str" ? textOf(arg) : undefined;
    const keyword = text === undefined ? undefined : splitKeyword(text);
    const map = kindOf(arg) === "map" ? new Fields(arg, "an argument") : undefined;
    if (keyword) keywords.set(keyword.name, (unparsed.includes(keyword.name) ? pack : parse)(keyword.text));
    else if (map?.raw(KEYWORDS_MARK)?.equals(TRUE)) for (const entry of map) keywords.set(...entry);
    else positional.push(jidAsText(text === undefined ? arg : parse(text)));
  }
  keywords.delete(KEYWORDS_MARK);
  return spliceArray(keywords.size > 0 ? [...positional, spliceMap([[KEYWORDS_MARK, TRUE], ...keywords])] : positional);
}

function jidAsText(packed: Buffer): Buffer {
  const digits = kindOf(packed) === "int" ? String(unpack(packed)) : "";
  return digits.length === JID_DIGITS ? pack(digits) : packed;
}
