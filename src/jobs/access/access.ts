/** Decides, where a job begins, what its caller may do in the whole tree. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { Store } from "../../store/store.ts";
import { Fields, itemsOf, textOf } from "../../wire/fields.ts";
import { rulesOf } from "../job.ts";
import { type AdmissionParts, admitted } from "./admission.ts";
import { ExternalAuth } from "./external-auth.ts";
import { rulesFor } from "./grants.ts";
import { blacklisted, withoutNodegroups } from "./local-rules.ts";
import { isSameCaller, type Principal } from "./principal.ts";
import { quoted, Refused } from "./refused.ts";
import { callerOf, restrictedJob } from "./restricted-job.ts";
import { allowsOnMaster, FIND_JOB } from "./rules.ts";
import type { SaltAuth } from "./salt-auth.ts";

const SUDO = "sudo_";
const USER_LENGTH_MAX = 255;
/** Salt's own form, with the process id that `unique_jid` adds. Other forms can name the alias of another's job. */
const PLAIN_JID = /^\d{20}(_\d{1,7})?$/;
const JOB_READERS = ["jobs.lookup_jid", "jobs.list_job"];

export class Access {
  readonly external: ExternalAuth;

  constructor(
    context: Context,
    private readonly settings: MasterSettings,
    private readonly parts: AdmissionParts & { store: Store },
    salt: SaltAuth,
  ) {
    this.external = new ExternalAuth(context, settings, parts.store, salt);
  }

  /** For a name that the kernel or a key has vouched for. */
  unixUser(name: string): Principal {
    const rules = rulesFor(this.settings.access.unixUsers, name);
    if (rules.length === 0) throw new Refused(`publisher_acl has no rules for ${quoted(name)}`);
    return { name, rules };
  }

  /** Gives the job with its caller's name and rules, fit to publish or survey. Throws if the caller may not run it. */
  async admit(principal: Principal, asked: Fields): Promise<Fields> {
    const caller = principal.rules ? principal : this.underSudo(asked.text("user") ?? "");
    if (caller?.rules && (asked.text("user")?.length ?? 0) > USER_LENGTH_MAX) {
      throw new Refused(`a job's user has over ${USER_LENGTH_MAX} characters`);
    }
    const rules = caller?.rules && withoutNodegroups(caller.rules, this.settings.nodegroups);
    const job = caller && rules ? restrictedJob(asked, caller, rules, this.settings.ext_job_cache) : asked;

    // As in Salt, the Unix user counts too when they sign in under another name.
    const barred = [asked, job].map((each) => blacklisted(each, this.settings.access.blacklist)).find(Boolean);
    if (barred) throw new Refused(`the job was refused: publisher_acl_blacklist names ${barred}`);

    // The master's own user may bring rules too: a stock syndic on this host passes on those of its top.
    if (!rules && !rulesOf(job)) return job;
    if (job.text("fun") === FIND_JOB && (await this.mayRead(principal, soughtJid(job)))) return job;
    return admitted(this.parts, job);
  }

  /** Throws unless the caller may publish under this jid. A job that came again would join the first. */
  async claim(principal: Principal, jid: string): Promise<void> {
    if (!principal.rules) return;
    if (!PLAIN_JID.test(jid)) throw new Refused(`a caller with access rules may not choose the jid ${quoted(jid)}`);
    const taken = await this.parts.store.follow(jid, Number.MAX_SAFE_INTEGER, { items: 1, bytes: 1 });
    if (taken && !(await this.owns(principal, jid))) throw new Refused(`the jid ${jid} is another caller's`);
  }

  mayRun({ rules }: Principal, form: "runner" | "wheel", fun: string): boolean {
    return !rules || allowsOnMaster(rules, form, fun);
  }

  async mayRead(principal: Principal, jid: string): Promise<boolean> {
    return JOB_READERS.some((fun) => this.mayRun(principal, "runner", fun)) || this.owns(principal, jid);
  }

  async checkRead(principal: Principal, jid: string): Promise<void> {
    if (await this.mayRead(principal, jid)) return;
    throw new Refused(`${quoted(principal.name ?? "")} has no job ${quoted(jid)}, and no rule for jobs.lookup_jid`);
  }

  async owns(principal: Principal, jid: string): Promise<boolean> {
    const load = await this.parts.store.jobLoad(jid);
    const caller = load && callerOf(new Fields(load, "a job"));
    return caller !== undefined && isSameCaller(caller, principal);
  }

  private underSudo(user: string): Principal | undefined {
    const { sudo, unixUsers } = this.settings.access;
    if (!sudo || unixUsers.length === 0 || !user.startsWith(SUDO)) return undefined;
    return { ...this.unixUser(user.slice(SUDO.length)), name: user };
  }
}

/** Empty unless it is the job's only argument. */
function soughtJid(job: Fields): string {
  const [first, second] = itemsOf(job.needRaw("arg"), "arg");
  return (first && !second && textOf(first)) || "";
}
