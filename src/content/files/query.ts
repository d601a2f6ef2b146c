/** What a minion asks for. Every path and environment passes through here before a backend sees it. */
import { normalize, relative } from "node:path";
import type { Fields } from "../../wire/fields.ts";
import { PeerError } from "../../wire/peer-error.ts";
import type { Query } from "./backend.ts";

const NAME_CHARS_MAX = 4096;

export const isInside = (folder: string, path: string): boolean => !/^\.\.(\/|$)/.test(relative(folder, path));

/** Whether a name leads only downwards from the folder that it is put in. */
export const isSafeInPath = (name: string): boolean =>
  !name.includes("\0") && name.split("/").every((part) => part !== "" && part !== "." && part !== "..");

function needName(load: Fields, key: string): string {
  const name = load.needText(key);
  if (name.length > NAME_CHARS_MAX) throw new PeerError(`a request's "${key}" is over ${NAME_CHARS_MAX} characters`);
  return name;
}

/** YAML makes a number of an environment called 2024, and Salt makes the name "None" of nil. */
export function environmentOf(load: Fields): string {
  if (!load.has("saltenv")) return "base";
  if (load.kind("saltenv") === "nil") return "None";
  return load.number("saltenv")?.toString() ?? needName(load, "saltenv");
}

/** A plain prefix, not a folder: `web/` matches `web` itself, on which `file.recurse` depends, and `website` too. */
export const prefixOf = (load: Fields): string => /[^/](?:.*[^/])?/s.exec(load.text("prefix") ?? "")?.[0] ?? "";

/** A path may end in options, as in `top.sls?saltenv=dev`, unless it starts with `|`. */
function splitOptions(asked: string): { path: string; options: Map<string, string> } {
  const options = new Map<string, string>();
  if (asked.startsWith("|")) return { path: asked.replace(/^\|+/, ""), options };
  const [path = "", query = ""] = asked.split("?", 2);
  for (const option of query.split("&")) {
    const equalsAt = option.indexOf("=");
    if (equalsAt >= 0) options.set(option.slice(0, equalsAt), option.slice(equalsAt + 1));
  }
  return { path, options };
}

/** Undefined for a path that can name no file. */
export function parseQuery(asked: string, environment: string): Query | undefined {
  const { path: wanted, options } = splitOptions(asked);
  const path = normalize(wanted).replace(/\/$/, "");
  if (wanted.includes("../") || !isSafeInPath(path)) return undefined;
  return { environment: options.get("saltenv") ?? environment, path, index: options.get("index") };
}

export const queryOf = (load: Fields): Query | undefined => parseQuery(needName(load, "path"), environmentOf(load));

/** As a minion would write it. */
export function pathOf({ path, index }: Query): string {
  if (index !== undefined) return `${path}?index=${index}`;
  return path.includes("?") ? `|${path}` : path;
}
