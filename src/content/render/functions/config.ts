/** The `config` module, which looks in the master's options, the grains, the pillar and its `master` key in turn. */
import { isTruthy } from "../../../python/repr.ts";
import type { Value } from "../../../python/value.ts";
import { unsupported } from "../../jinja/failures.ts";
import { asDict, asText, orElse } from "../arguments.ts";
import { deepCopy } from "../merge.ts";
import { secondReading, stepsOf, traverse } from "../traverse.ts";
import { type Caller, grainsOf, type Module, pillarOf, taking } from "./function.ts";

/** The names for which the module has defaults of its own. */
const HAS_DEFAULT = /^(aliases|ca|docker|hosts|ldap|mongo|poudriere|redis|solr|test)\.|^virt$/;
const OMISSIONS = { omit_opts: false, omit_pillar: false, omit_master: false, omit_grains: false };

/** What each source has under `name`. A source is asked only if those before it have not served. */
function* entriesFor(name: string, omit: Record<keyof typeof OMISSIONS, Value>, caller: Caller): Generator<Value> {
  const { options } = caller;
  if (secondReading(name) !== name) unsupported("looking up a setting whose name is not plain text");
  const sources = [
    [omit.omit_opts, () => options.ofModules(name)],
    [omit.omit_grains, () => grainsOf(caller).get(name)],
    [omit.omit_pillar, () => pillarOf(caller, name).get(name)],
    [
      omit.omit_master,
      () => asDict(orElse(pillarOf(caller, "master").get("master"), new Map()), "a pillar key 'master'").get(name),
    ],
  ] as const;
  for (const [isOmitted, find] of sources) {
    const entry = isTruthy(isOmitted) ? undefined : find();
    if (entry !== undefined) yield entry;
  }
  if (HAS_DEFAULT.test(name)) unsupported(`Salt's default for ${name}`);
}

export const config: Module = {
  get: taking({ key: undefined, default: "", delimiter: ":", merge: null, ...OMISSIONS }, (given, caller) => {
    const [name, ...rest] = stepsOf(asText(given.key, "a key"), given.delimiter);
    let entries: Iterable<Value> = entriesFor(String(name), given.merge === null ? given : OMISSIONS, caller);
    if (given.merge !== null) {
      const all = [...entries];
      // How lists are then merged depends on /etc/salt/master, whichever config is in use.
      entries =
        all.length > 1 ? unsupported("config.get with a merge of several sources") : all.map((each) => deepCopy(each));
    }
    for (const entry of entries) {
      const found = traverse(entry, rest);
      if (typeof found === "string" && found.startsWith("sdb://")) unsupported("an sdb:// value");
      if (found !== undefined && found !== "_|-") return found;
    }
    return given.default;
  }),
  option: taking(
    { value: undefined, default: null, omit_opts: false, omit_grains: false, omit_pillar: false, omit_master: false },
    (given, caller) => {
      const [first] = entriesFor(asText(given.value, "a key"), given, caller);
      return orElse(first, given.default ?? "");
    },
  ),
};
