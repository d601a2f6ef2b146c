/** Gives each setting that is written in a config its verdict. */
import { isDeepStrictEqual } from "node:util";
import { nearest } from "../nearest.ts";
import type { Reader } from "../reader.ts";
import { plain } from "../tree.ts";
import type { Defaults } from "./defaults.ts";
import { isEmpty, namesIn, namesOf, type Row, rowsFor, type Table, type Verdict } from "./table.ts";

interface Ruling {
  /** Unknown is what no table has: a slip of the pen, or a setting of the site's own modules. */
  verdict: Verdict | "unknown";
  why: string;
  /** No daemon starts with it on a host that has no Salt. */
  needsSalt?: true;
}

export interface Judged extends Ruling {
  setting: string;
  file: string;
  line: number;
  /** It is empty, or restates Salt's default. */
  idle: boolean;
}

function isDefault(value: unknown, fallback: unknown): boolean {
  if (fallback === undefined) return isEmpty(value);
  return isDeepStrictEqual(value, fallback) || (typeof fallback !== "object" && String(value) === String(fallback));
}

/** A profile has a name of the site's choosing, so it is known by what it holds. */
function ruleOnStranger(table: Table, setting: string, value: unknown): Ruling {
  const options = value instanceof Object ? new Map(Object.entries(value)) : new Map<string, unknown>();
  if (options.get("driver") === "env") return { verdict: "honoured", why: "an sdb profile" };
  if (options.has("driver")) return { verdict: "bridged", why: "an sdb profile" };
  if ([...options.keys()].some((name) => name.includes(".") && rowsFor(table.bridged, name).length > 0)) {
    return { verdict: "bridged", why: "a profile of a returner or an external source" };
  }
  const known = Object.values(table).flatMap((rows: Row[]) => rows.flatMap(namesOf));
  const meant = nearest(
    setting,
    known.filter((name) => !name.includes("*")),
  );
  return { verdict: "unknown", why: meant ? `did you mean ${meant}?` : "only the site's own modules could read it" };
}

function rule(table: Table, setting: string, value: unknown, atDefault: boolean): Ruling {
  const inUse = ([, , when]: Row): boolean => !atDefault && (when?.(value) ?? !isEmpty(value));
  const [refusing, needing] = [rowsFor(table.refused, setting), rowsFor(table.needsSalt, setting)];
  const ignoring = rowsFor(table.ignored, setting);
  const refusal = refusing.find(inUse);
  const [loss, need] = isEmpty(value) ? [] : [ignoring.find(inUse), needing.find(inUse)];
  if (refusal) return { verdict: "refused", why: refusal[1] };
  if (loss) return { verdict: "ignored", why: loss[1] };
  if (need) return { verdict: "bridged", why: need[1], needsSalt: true };
  const [honoured] = rowsFor(table.honoured, setting);
  if (honoured) return { verdict: "honoured", why: honoured[1] };
  if (refusing.length + ignoring.length + needing.length > 0)
    return { verdict: "needless", why: "it is empty or at Salt's default" };
  for (const verdict of ["bridged", "needless"] as const) {
    const [row] = rowsFor(table[verdict], setting);
    if (row) return { verdict, why: row[1] };
  }
  return ruleOnStranger(table, setting, value);
}

/** The modules that the config asks Salt for, which may be the site's own. Their options bear their names. */
function modulesIn(config: Reader, table: Table): string[] {
  return config
    .all()
    .flatMap(([setting, tree]) => (rowsFor(table.needsSalt, setting).length > 0 ? namesIn(plain(tree)) : []));
}

const isOptionOf = (module: string, setting: string): boolean =>
  setting.split(".").includes(module) || setting.startsWith(`${module}_`);

/** Call it once the readers are done. Each refusal is also noted as a mistake. */
export function judge(config: Reader, defaults: Defaults, table: Table): Judged[] {
  const unread = new Map(config.rest());
  const modules = modulesIn(config, table);
  return config.all().map(([setting, tree]) => {
    const value = plain(tree);
    const atDefault = isDefault(value, defaults.get(setting));
    let ruling = rule(table, setting, value, atDefault);
    if (ruling.verdict === "refused") {
      config.fail(setting, `not supported: ${ruling.why}`);
    } else if (!unread.has(setting)) {
      if (ruling.verdict === "unknown") ruling = { verdict: "honoured", why: "" };
    } else if (rowsFor(table.honoured, setting).length > 0 && !ruling.needsSalt) {
      // Such as `sharedsecret` without its module, or an outputter that Brine lacks.
      ruling = { verdict: "needless", why: "nothing in this config uses it, or Brine cannot use this value" };
    } else if (ruling.verdict === "unknown" && modules.some((module) => isOptionOf(module, setting))) {
      ruling = { verdict: "bridged", why: "an option of a module that this config names" };
    }
    return { setting, file: tree.file, line: tree.line, ...ruling, idle: atDefault || value === null };
  });
}
