import type { MasterSettings } from "../../../config/settings.ts";
import { expandNodegroups, targetOf } from "../../../fleet/targets/target.ts";
import type { Context } from "../../../flow/context.ts";
import { OWNER, type Principal } from "../../../jobs/access/principal.ts";
import { matchBranch } from "../../../jobs/branches.ts";
import { NO_ROOM } from "../../../jobs/from-above.ts";
import { deliveryMs } from "../../../link/salt-protocol.ts";
import { Fields } from "../../../wire/fields.ts";
import { packMap } from "../../../wire/msgpack.ts";
import { serve } from "../../../wire/procedure.ts";
import type { Call } from "../../call.ts";
import type { Core } from "../../core.ts";
import { type Canvass, PING, RUNNING, VERSION } from "../procedures.ts";
import { forRunners, lowerRelays, ownPath } from "./below.ts";

const USERS: [Canvass, runners: string[]][] = [
  [PING, ["manage.status", "manage.up", "manage.down"]],
  [VERSION, ["manage.versions"]],
  [RUNNING, ["jobs.active"]],
];

export function canvassCalls({ io }: Context, core: Core, settings: MasterSettings): Call[] {
  const { store, access, publisher, source, matcher, presence } = core;

  function callsFor({ fun, ...procedures }: Canvass) {
    const start = serve(procedures.start, async ({ target, timeout, gather_job_timeout }, caller: Principal) => {
      // Nothing else that the caller wrote may get into the job.
      const asked = new Fields(target, "a target");
      const addressed = { tgt: asked.needRaw("tgt"), tgt_type: asked.needRaw("tgt_type") };
      const job = new Fields(packMap({ fun, arg: [], user: caller.name ?? settings.user }, addressed), "a job");
      const load = expandNodegroups(await access.admit(OWNER, job), settings.nodegroups);
      const published = await publisher.publish({
        jid: core.newJid(),
        load,
        deadline: io.clock.steady() + deliveryMs(timeout),
        terms: { timeout_ms: timeout * 1000, gather_ms: gather_job_timeout * 1000 },
      });
      if (published.outcome === "full") throw new Error(`the job was refused: ${NO_ROOM}`);
      const silent = lowerRelays(core).filter(({ reports }) => !reports);
      const { minions } = await matchBranch(matcher, targetOf(load), silent, ownPath(core));
      return { jid: published.outcome === "published" ? published.jid : null, unannounced: minions };
    });

    async function check(jid: string): Promise<void> {
      const load = await store.jobLoad(jid);
      if (!load || new Fields(load, "a job").text("fun") !== fun) throw new Error(`there is no ${fun} job ${jid}`);
    }
    const follow = serve(procedures.follow, async ({ jid, cursor, wait_ms }) => {
      await check(jid);
      return { progress: await source.follow(jid, cursor, wait_ms), warming: presence.warming };
    });
    const explain = serve(procedures.explain, (query) => check(query.jid).then(() => source.explain(query)));
    return [start, follow, explain];
  }

  return USERS.flatMap(([canvass, runners]) => callsFor(canvass).map((served) => forRunners(runners, served)));
}
