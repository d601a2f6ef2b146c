import { fromPythonRegex } from "../../config/python-regex.ts";
import * as is from "../../config/values.ts";
import { compileGlob } from "../../wire/glob.ts";
import { unsupported } from "./arguments.ts";
import { MAY_LISTEN } from "./procedures.ts";
import { runner } from "./runner.ts";

/** Salt tries the pattern as a glob, and then as a regular expression for the whole tag. */
function tagMatcher(pattern: string): (tag: string) => boolean {
  const matchesGlob = compileGlob(pattern);
  const source = fromPythonRegex(pattern);
  const regex = source === undefined ? undefined : new RegExp(`^(?:${source})$`);
  return (tag) => matchesGlob(tag) || (regex?.test(tag) ?? false);
}

export const stateEvent = runner({
  name: "state.event",
  description: "Events as they happen",
  parameters: {
    tagmatch: is.text.default("*"),
    count: is.number("a whole number, or -1 for no end", Number.isInteger).default(-1),
    quiet: is.flag.default(false),
    sock_dir: unsupported("the config names the folder"),
    pretty: is.flag.default(false),
    node: is.oneOf("master").optional(),
  },
  async run(client, { tagmatch, count, quiet, pretty }) {
    await client.call(MAY_LISTEN, {});
    const matches = tagMatcher(tagmatch);
    let left = count < 0 ? Number.POSITIVE_INFINITY : count;
    await client.listen((event) => {
      if (!matches(event.tag)) return "more";
      if (!quiet) client.show(event, pretty);
      return --left > 0 ? "more" : "enough";
    });
    return {};
  },
});
