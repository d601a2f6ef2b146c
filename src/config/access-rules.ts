/** Reads who may run what. Salt passes over a rule that it cannot read, and a slip there can grant more than was meant. */
import { checkTarget } from "../fleet/targets/target.ts";
import { parseRules } from "../jobs/access/grammar.ts";
import { expandTarget } from "../jobs/access/local-rules.ts";
import { Patterns } from "../jobs/access/patterns.ts";
import { compoundOf } from "../jobs/access/rules.ts";
import { messageOf } from "../observe/message.ts";
import type { AccessRules, Grant } from "./access.ts";
import { type PasswordSource, readPasswordFile } from "./password-source.ts";
import { Reader } from "./reader.ts";
import { descend, type Mapping, plain, type Tree } from "./tree.ts";
import * as is from "./values.ts";

type Nodegroups = Record<string, unknown>;

export function readAccessRules(config: Reader, nodegroups: Nodegroups): AccessRules {
  const modules = [...config.mapping("external_auth")].flatMap(([name, tree]) => {
    const module = readModule(config, name, tree, nodegroups);
    return module ? [[name, module] as const] : [];
  });
  return {
    unixUsers: readGrants(config, "publisher_acl", config.mapping("publisher_acl"), nodegroups),
    blacklist: config.block("publisher_acl_blacklist", (block) => ({
      users: readNames(block, "users"),
      modules: readNames(block, "modules"),
    })),
    sudo: config.get("sudo_acl", is.flag.default(false)),
    modules: new Map(modules),
    permissive: config.get("permissive_acl", is.flag.default(false)),
  };
}

function readNames(block: Reader, setting: string): string[] {
  const names = block.get(setting, is.listOf(is.name).default([]));
  for (const problem of names.flatMap(problemsOfName)) block.fail(setting, problem);
  return names;
}

function readModule(config: Reader, name: string, tree: Tree, nodegroups: Nodegroups) {
  const setting = `external_auth.${name}`;
  const fail = (problem: string): undefined => void config.fail(setting, problem, tree);
  if (name !== "sharedsecret" && name !== "file") {
    const problem = `not supported: users of ${name} could not sign in; there are sharedsecret and file`;
    config.fail("external_auth", problem, tree);
    return undefined;
  }
  if (!(tree.value instanceof Map)) return fail("expected a mapping from users to their rules");

  const written = Map.groupBy(tree.value, ([key]) => key.startsWith("^"));
  const options = new Reader(config.file, new Map(written.get(true)), config.mistakes, `${setting}.`);
  let source: PasswordSource | undefined;
  if (name === "file") {
    source = readPasswordFile(options);
    if (!options.has("^filename")) fail("^filename is missing");
  } else {
    const secret = config.get("sharedsecret", is.name.optional());
    source = secret === undefined ? undefined : { secret };
    if (!config.has("sharedsecret")) fail("the setting sharedsecret is missing");
  }
  for (const [option] of options.rest()) options.fail(option, "no such option");
  const grants = readGrants(config, setting, new Map(written.get(false)), nodegroups);
  return source && { source, grants };
}

function readGrants(config: Reader, setting: string, users: Mapping, nodegroups: Nodegroups): Grant[] {
  return [...users].map(([who, tree]) => {
    const complain = (path: PropertyKey[], problem: string): void =>
      config.fail(`${setting}.${who}`, problem, descend(tree, path));
    for (const problem of problemsOfName(who)) complain([], problem);
    const rules = plain(tree);
    for (const { target, path } of parseRules(rules, complain)) {
      if (target === undefined) continue;
      const check = () => checkTarget(compoundOf(expandTarget(target, nodegroups)));
      for (const problem of problemsOf(check)) complain(path, problem);
    }
    return [who, Array.isArray(rules) ? rules : []];
  });
}

/** Any text is a glob, but some regular expressions are beyond Brine. */
const problemsOfName = (source: string): string[] => problemsOf(() => new Patterns().blacklists(source, "\0"));

function problemsOf(check: () => unknown): string[] {
  try {
    check();
    return [];
  } catch (error) {
    return [messageOf(error)];
  }
}
