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
    aclModule: config.get("eauth_acl_module", is.text.optional()) || undefined,
    // The module `rest` cannot give rules without the password.
    aclInToken: config.get("keep_acl_in_token", is.flag.default(false)) || modules.some(([name]) => name === "rest"),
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
  const isBuiltIn = name === "sharedsecret" || name === "file";
  // A module of Salt's may have all its rules elsewhere.
  const entries = tree.value ?? (isBuiltIn ? undefined : new Map());
  if (!(entries instanceof Map)) return fail("expected a mapping from users to their rules");

  const written = Map.groupBy<boolean, [string, Tree]>(entries, ([key]) => key.startsWith("^"));
  const grants = readGrants(config, setting, new Map(written.get(false)), nodegroups);
  if (!isBuiltIn) return { source: "salt" as const, grants };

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
  return source && { source, grants };
}

function readGrants(config: Reader, setting: string, users: Mapping, nodegroups: Nodegroups): Grant[] {
  return [...users].map(([who, tree]) => {
    const complain = (path: PropertyKey[], problem: string): void =>
      config.fail(`${setting}.${who}`, problem, descend(tree, path));
    for (const problem of problemsOfName(who)) complain([], problem);
    const rules = plain(tree);
    for (const { target, path } of parseRules(rules, complain)) {
      // Salt's module turns this into minions.
      if (target === undefined || (setting === "external_auth.ldap" && target.startsWith("ldap("))) continue;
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
