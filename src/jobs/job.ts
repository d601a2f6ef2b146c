/** What makes a publish a job, and when two publishes are the same one. */
import { createHash } from "node:crypto";
import type { Terms } from "../link/terms.ts";
import type { NewPublish } from "../store/store.ts";
import type { Fields } from "../wire/fields.ts";
import { pack } from "../wire/msgpack.ts";
import { checkJid } from "../wire/names.ts";
import { PeerError } from "../wire/peer-error.ts";

/** Each hop sets these anew. */
const HOP_FIELDS = ["jid", "serial", "to"];
const ALIAS_SUFFIX = /_[0-9a-f]{8}$/;

export interface Job extends Pick<NewPublish, "jid" | "deadline" | "upstream" | "position"> {
  load: Fields;
  terms?: Terms | undefined;
}

/** The access rules of a restricted caller, in the form of Salt's `auth_list`. Undefined for any other. */
export function rulesOf(load: Fields): unknown {
  const rules = load.value("auth_list");
  return isEmpty(rules) ? undefined : rules;
}

/** The jid under which a job was sent, if another job had that jid here. */
export const withoutAlias = (jid: string): string => jid.replace(ALIAS_SUFFIX, "");

/** Whether a return is of this job, and not of another master's with the same jid. Stock Salt may alter keywords. */
export function isReturnOf(job: Fields, result: Fields): boolean {
  const plain = (args: unknown): unknown[] => [args].flat().filter((arg) => typeof arg !== "object");
  return (
    canonical([job.value("fun"), plain(job.value("arg"))]) ===
    canonical([result.value("fun"), plain(result.value("fun_args"))])
  );
}

export const digestOf = (content: string | Buffer): string =>
  createHash("sha256").update(content).digest("hex").slice(0, 32);

/** Throws a `PeerError` for a job that must not run. */
export function toPublish(
  { load, terms: _, ...job }: Job,
  defaults: Record<string, string | undefined> = {},
): NewPublish {
  const fun = load.text("fun") ?? load.value("fun");
  if (![fun].flat().every((name) => typeof name === "string")) throw new PeerError('a job has no valid "fun"');
  if (!(Math.abs(job.deadline) < Number.MAX_SAFE_INTEGER)) throw new PeerError("a job has no valid deadline");
  if (load.kind("arg") !== "array") throw new PeerError('a job has no valid "arg"');
  load.needRaw("tgt");

  const base = withoutAlias(checkJid(job.jid));
  // A restricted caller must not join a job that is another's, and be sent its returns.
  const caller = rulesOf(load) ? [load.text("user"), load.text("eauth")] : [];
  const identity = digestOf(canonical([base, fun, load.value("arg"), ...caller]));
  const absent = Object.entries({ ret: "", tgt_type: "glob", ...defaults }).filter(
    ([key, value]) => value !== undefined && load.text(key) === undefined,
  );
  const dropped = rulesOf(load) ? HOP_FIELDS : [...HOP_FIELDS, "auth_list"];
  return {
    ...job,
    identity,
    alias: `${base.slice(0, 100)}_${identity.slice(0, 8)}`,
    target: digestOf(canonical([load.text("tgt_type") ?? "glob", load.value("tgt")])),
    load: load.rewrite(dropped, Object.fromEntries(absent.map(([key, value]) => [key, pack(value)]))),
  };
}

const isEmpty = (value: unknown): boolean => !value || (typeof value === "object" && !Object.keys(value).length);

/** A stock syndic packs a job again on its way, so equal values need not be equal bytes. */
function canonical(value: unknown): string {
  return JSON.stringify(value, function (this: Record<string, unknown>, key, converted) {
    const original = this[key];
    return original instanceof Buffer || typeof original === "bigint" ? original.toString() : converted;
  });
}
