/** Values that a config names as `sdb://PROFILE/KEY`. The `env` driver is built in, and the site's Salt does the rest. */
import type { Mistake } from "./config-error.ts";
import { askSaltForSdb, type SdbAnswers } from "./sdb-lookup.ts";
import type { Mapping, Tree } from "./tree.ts";

const URI = /^sdb:\/\/([^/]*)\/(.+)$/s;

const lookedUp = new WeakSet<Tree>();

/** Such a value may be a secret, so no message shows it. */
export const isFromSdb = (tree: Tree): boolean => lookedUp.has(tree);

const childOf = (tree: Tree | undefined, name: string): Tree["value"] | undefined =>
  tree?.value instanceof Map ? tree.value.get(name)?.value : undefined;

function treeAt(place: Tree, found: unknown): Tree {
  let value = found as Tree["value"];
  if (Array.isArray(found)) value = found.map((item) => treeAt(place, item));
  else if (found instanceof Object)
    value = new Map(Object.entries(found).map(([key, item]) => [key, treeAt(place, item)]));
  const tree = { file: place.file, line: place.line, value };
  lookedUp.add(tree);
  return tree;
}

export class Sdb {
  /** One run of Salt answers for the whole file, and none is made until a setting that Brine reads needs it. */
  private answers: SdbAnswers | undefined;

  constructor(
    private readonly file: string,
    private readonly written: Mapping,
    private readonly mistakes: Mistake[],
  ) {}

  /** A value that cannot be looked up is noted as a mistake, and stands as unset. */
  resolve(setting: string, tree: Tree): Tree {
    const { value } = tree;
    if (value instanceof Map) {
      return { ...tree, value: new Map([...value].map(([key, child]) => [key, this.resolve(setting, child)])) };
    }
    if (Array.isArray(value)) return { ...tree, value: value.map((item) => this.resolve(setting, item)) };
    if (typeof value !== "string" || !value.startsWith("sdb://")) return tree;

    const [, profile = "", key = ""] = URI.exec(value) ?? [];
    const driver = childOf(this.written.get(profile), "driver");
    if (driver === "env") return treeAt(tree, process.env[key] ?? null);
    if (driver !== undefined) return this.fromSalt(setting, tree, value);
    // Salt leaves it as it is. Deep in a setting it may be meant for a minion, but a password is not meant to be that.
    if (tree !== this.written.get(setting)) return tree;
    return this.failed(setting, tree, `${value} is not sdb://PROFILE/KEY with a profile that has a driver`);
  }

  private fromSalt(setting: string, tree: Tree, uri: string): Tree {
    const python = childOf(this.written.get("brine"), "salt_python");
    this.answers ??= askSaltForSdb(this.file, typeof python === "string" ? python : undefined);
    const answer = this.answers(uri);
    if ("value" in answer) return treeAt(tree, answer.value);
    return this.failed(setting, tree, `cannot look up ${uri}: ${answer.problem}`);
  }

  private failed(setting: string, { file, line }: Tree, problem: string): Tree {
    this.mistakes.push({ file, line, setting, problem });
    return { file, line, value: null };
  }
}
