/** What makes a publish a job, and when two publishes are the same one. */
import { createHash } from "node:crypto";
import type { NewPublish } from "../store/store.ts";
import type { Fields } from "../wire/fields.ts";
import { pack } from "../wire/msgpack.ts";
import { checkJid } from "../wire/names.ts";
import { PeerError } from "../wire/peer-error.ts";

/** Each hop sets these anew. */
const HOP_FIELDS = ["jid", "serial", "to", "auth_list"];
const ALIAS_SUFFIX = /_[0-9a-f]{8}$/;

export interface Job extends Pick<NewPublish, "jid" | "deadline" | "upstream" | "position"> {
  load: Fields;
}

export const digestOf = (content: string | Buffer): string =>
  createHash("sha256").update(content).digest("hex").slice(0, 32);

/** Throws a `PeerError` for a job that must not run. */
export function toPublish({ load, ...job }: Job, defaults: Record<string, string | undefined> = {}): NewPublish {
  const fun = load.text("fun") ?? load.value("fun");
  if (![fun].flat().every((name) => typeof name === "string")) throw new PeerError('a job has no valid "fun"');
  if (!(Math.abs(job.deadline) < Number.MAX_SAFE_INTEGER)) throw new PeerError("a job has no valid deadline");
  if (load.kind("arg") !== "array") throw new PeerError('a job has no valid "arg"');
  load.needRaw("tgt");
  if (!isEmpty(load.value("auth_list"))) {
    throw new PeerError("a job is limited by an auth_list, which Brine cannot enforce");
  }

  const base = checkJid(job.jid).replace(ALIAS_SUFFIX, "");
  const identity = digestOf(canonical([base, fun, load.value("arg")]));
  const absent = Object.entries({ ret: "", tgt_type: "glob", ...defaults }).filter(
    ([key, value]) => value !== undefined && load.text(key) === undefined,
  );
  return {
    ...job,
    identity,
    alias: `${base.slice(0, 100)}_${identity.slice(0, 8)}`,
    target: digestOf(canonical([load.text("tgt_type") ?? "glob", load.value("tgt")])),
    load: load.rewrite(HOP_FIELDS, Object.fromEntries(absent.map(([key, value]) => [key, pack(value)]))),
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
