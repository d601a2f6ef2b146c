/** The job that goes out for a restricted caller: what they asked for, and who they are. */
import { Fields } from "../../wire/fields.ts";
import { packMap } from "../../wire/msgpack.ts";
import type { Principal } from "./principal.ts";
import { Refused } from "./refused.ts";

const KEPT = ["fun", "arg", "tgt", "tgt_type", "delimiter", "metadata", "start_event"];
/** These make a minion run code, or send a result somewhere, that no rule has named. */
const FORBIDDEN = ["ret", "ret_config", "ret_kwargs", "module_executors", "executor_opts", "master_id"];
/** Packed nil, and an empty map, list and string. */
const EMPTY = new Set([0xc0, 0x80, 0x90, 0xa0]);

/** Salt's client names the `ext_job_cache` in every job. */
export function restrictedJob(job: Fields, { name, eauth }: Principal, rules: unknown[], extJobCache?: string): Fields {
  const isUsual = (key: string): boolean => key === "ret" && extJobCache !== undefined && job.text(key) === extJobCache;
  const option = FORBIDDEN.find((key) => !EMPTY.has(job.raw(key)?.[0] ?? 0xc0) && !isUsual(key));
  if (option) throw new Refused(`a caller with access rules may not set ${option}`);
  const kept = Object.fromEntries([...job].filter(([key]) => KEPT.includes(key)));
  return new Fields(packMap({ user: name, ...(eauth && { eauth }), auth_list: rules }, kept), "a job");
}

/** Who began a job. Undefined if it was the master's own user, whatever name they gave it. */
export function callerOf(job: Fields): Omit<Principal, "rules"> | undefined {
  return job.has("auth_list") ? { name: job.text("user"), eauth: job.text("eauth") } : undefined;
}
