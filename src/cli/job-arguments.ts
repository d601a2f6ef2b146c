import { KEYWORDS_MARK, packArgument, splitKeyword } from "../exec/argument-text.ts";
import { kindOf } from "../wire/fields.ts";
import { pack, spliceArray, spliceMap, unpack } from "../wire/msgpack.ts";

/**
 * The packed `arg` list that `salt` would publish for these words. Keywords go last, in one marked map. The values of
 * those in `unparsed` stay text.
 */
export function parseJobArguments(words: string[], unparsed: readonly string[] = []): Buffer {
  const args: Buffer[] = [];
  const keywords = new Map<string, Buffer>();
  for (const word of words) {
    const keyword = splitKeyword(word);
    if (keyword) keywords.set(keyword.name, (unparsed.includes(keyword.name) ? pack : packArgument)(keyword.text));
    else args.push(keepJidAsText(packArgument(word)));
  }
  if (keywords.size > 0) args.push(spliceMap(new Map([[KEYWORDS_MARK, pack(true)], ...keywords])));
  return spliceArray(args);
}

function keepJidAsText(packed: Buffer): Buffer {
  const digits = kindOf(packed) === "int" ? String(unpack(packed)) : "";
  return digits.length === 20 ? pack(digits) : packed;
}
