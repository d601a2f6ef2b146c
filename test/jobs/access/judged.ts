import type { Matcher } from "../../../src/fleet/targets/matcher.ts";
import { passing } from "../../../src/jobs/access/rules.ts";
import { Fields } from "../../../src/wire/fields.ts";
import { pack } from "../../../src/wire/msgpack.ts";

export const MINIONS = ["db1", "web1", "web2"];

export const jobOf = (fields: Record<string, unknown>): Fields => new Fields(pack(fields), "a job");

export const keywords = (values: Record<string, unknown>) => ({ __kwarg__: true, ...values });

/** As for minions of which only the ids are known. */
const byId: Matcher["byId"] = async (target, { ids, path }) => {
  const judged = (verdict: boolean | undefined) => [...ids()].filter((id) => target.judge(id, path) === verdict);
  return { sure: judged(true), likely: [], unlikely: [], untold: judged(undefined) };
};

export function passed(auth_list: unknown, fun: unknown, arg: unknown[] = []): Promise<string[]> {
  const candidates = { path: [], has: (id: string) => MINIONS.includes(id), ids: () => MINIONS };
  return passing(jobOf({ fun, arg, auth_list }), candidates, byId);
}
