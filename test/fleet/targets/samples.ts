import { type Target, targetOf } from "../../../src/fleet/targets/target.ts";
import { Fields } from "../../../src/wire/fields.ts";
import { pack } from "../../../src/wire/msgpack.ts";

export interface Addressed {
  tgt: unknown;
  tgt_type: string;
  delimiter?: string;
}

export const jobOf = (job: object): Fields => new Fields(pack(job), "a job");

export const target = (tgt_type: string, tgt: unknown): Target => targetOf(jobOf({ tgt, tgt_type }));

export const candidates = (ids: string[], path: string[] = []) => {
  const all = new Set(ids);
  return { path, has: (id: string) => all.has(id), ids: () => all };
};
