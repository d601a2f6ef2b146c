import { isTruthy } from "../../../python/repr.ts";
import { tuple, type Value } from "../../../python/value.ts";
import { type Filters, NEEDED } from "../builtins.ts";
import { withPattern } from "../regex.ts";
import { sinceRelease } from "../releases.ts";
import { asPlainText, asText } from "../values/kinds.ts";

const FLAGS = { ignorecase: false, multiline: false };

const sourceOf = (pattern: Value, ignoreCase: Value, multiline: Value): string =>
  (isTruthy(ignoreCase) ? "(?i)" : "") + (isTruthy(multiline) ? "(?m)" : "") + asText(pattern);

/** With no groups the result is the whole match. Salt 3006 gave an empty tuple. */
const finding = (atStart: boolean): Filters[string] => [
  { rgx: NEEDED, ...FLAGS },
  (text, pattern, ignoreCase, multiline) => {
    const groups = withPattern(sourceOf(pattern, ignoreCase, multiline), (regex) => regex.first(asText(text), atStart));
    if (groups?.length === 1) sinceRelease(3007, "a match of a pattern that has no group");
    return groups ? tuple(groups.slice(Number(groups.length > 1))) : null;
  },
];

export const MATCH_TEST: Filters[string] = [
  { rgx: NEEDED, ...FLAGS },
  (text, pattern, ignoreCase, multiline) =>
    withPattern(sourceOf(pattern, ignoreCase, multiline), (regex) => regex.test(asText(text))),
];

export const REGEX_FILTERS: Filters = {
  regex_search: finding(false),
  regex_match: finding(true),
  regex_replace: [
    { rgx: NEEDED, val: NEEDED, ...FLAGS },
    (text, pattern, template, ignoreCase, multiline) =>
      withPattern(sourceOf(pattern, ignoreCase, multiline), (regex) =>
        regex.replace(asText(text), asPlainText(template)),
      ),
  ],
  regex_escape: [{}, (text) => asPlainText(text).replace(/[()[\]{}?*+\-|^$\\.&~# \t-\r]/g, "\\$&")],
};
