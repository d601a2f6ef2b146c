import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { isSameCaller, type Principal } from "../../jobs/access/principal.ts";
import { Refused } from "../../jobs/access/refused.ts";
import { callerOf } from "../../jobs/access/restricted-job.ts";
import type { Batches } from "../../jobs/batches/batches.ts";
import { announceStart, statusOf } from "../../jobs/batches/reports.ts";
import { rollCall } from "../../jobs/batches/roll-call.ts";
import type { BatchRecord } from "../../jobs/batches/shapes.ts";
import { Window } from "../../jobs/batches/window.ts";
import { NO_ROOM } from "../../jobs/from-above.ts";
import { toPublish } from "../../jobs/job.ts";
import { deliveryMs } from "../../link/salt-protocol.ts";
import { Fields } from "../../wire/fields.ts";
import { NIL, pack, packMap } from "../../wire/msgpack.ts";
import { checkId } from "../../wire/names.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { serve } from "../../wire/procedure.ts";
import type { Call } from "../call.ts";
import type { Core } from "../core.ts";
import { LIST_ACTIVE, RETURNS, ROLL_CALL, START, STATUS, STEPS, STOP } from "./procedures.ts";
import { StockBatches } from "./stock-batches.ts";

const STEPS_WAIT_MS = 10_000;

/** Takes up the batches that the last run left, and drives those to come. */
export async function batchCalls(context: Context, settings: MasterSettings, core: Core): Promise<Call[]> {
  const { batches } = await StockBatches.open(context, settings, core);
  const runnersOwn = (call: Call): Call => ({ ...call, openTo: { runners: [call.name] } });
  return [
    ...callersCalls(context, settings, core, batches).map((call): Call => ({ ...call, openTo: "anyone" })),
    ...statusCalls(context, batches).map(runnersOwn),
  ];
}

function checkOwner({ jid, load }: BatchRecord, caller: Principal): void {
  if (!caller.rules) return;
  const owner = callerOf(new Fields(load, "a job"));
  if (!owner || !isSameCaller(owner, caller)) throw new Refused(`batch ${jid} is another caller's`);
}

function callersCalls(context: Context, settings: MasterSettings, core: Core, batches: Batches): Call[] {
  const { access, store, source, bus, publisher, newJid } = core;
  const { clock } = context.io;

  async function checkFollower(jid: string, caller: Principal): Promise<void> {
    const record = await batches.find(jid);
    if (!record) throw new PeerError(`batch ${jid} is no longer in the master's store`);
    checkOwner(record, caller);
  }

  async function kill({ jid, load }: BatchRecord, minions: string[], caller: Principal): Promise<void> {
    const call = { fun: "saltutil.kill_job", arg: [jid], tgt: minions, tgt_type: "list" };
    const job = new Fields(packMap(call, { user: new Fields(load, "a job").raw("user") ?? NIL }), "a job");
    const deadline = clock.steady() + deliveryMs(settings.timeout);
    const { outcome } = await publisher.publish({ jid: newJid(), load: await access.admit(caller, job), deadline });
    if (outcome === "full") throw new Error(`the batch is stopped, but its jobs were not killed: ${NO_ROOM}`);
  }

  return [
    serve(ROLL_CALL, async ({ load, ...patience }, caller: Principal) => {
      const job = await access.admit(caller, new Fields(load, "a job"));
      return rollCall(context, core, job, { ...patience, syndic_wait: settings.syndic_wait });
    }),

    serve(START, async ({ jid, load, members, policy }, caller: Principal) => {
      if (batches.has(jid)) return checkFollower(jid, caller).then(() => null);
      // The members are the caller's word, so they are what it must have the right to.
      const asked = new Fields(load, "a job");
      const listed = asked.rewrite([], { tgt: pack(members.map(checkId)), tgt_type: pack("list") });
      const admitted = await access.admit(caller, new Fields(listed, "a job"));
      await access.claim(caller, jid);
      // Throws now for a job that every slice would be refused for.
      toPublish({ jid, load: admitted, deadline: 0 });
      if (await source.follow(jid, 0, 0)) throw new PeerError(`there is already a job ${jid}`);

      const target = { tgt: asked.needRaw("tgt"), tgt_type: pack(asked.text("tgt_type") ?? "glob") };
      const record = { jid, load: admitted.rewrite([], target), policy, created: clock.steady() / 1000 };
      await batches.start(record, { members }, () => announceStart(bus, record, members.length));
      return null;
    }),

    serve(STEPS, async ({ jid, after }, caller: Principal) => {
      await checkFollower(jid, caller);
      await batches.running.get(jid)?.nextStep(after, STEPS_WAIT_MS);
      return batches.journal.after(jid, after);
    }),

    serve(RETURNS, async ({ jid, cursor }, caller: Principal) => {
      await checkFollower(jid, caller);
      // Another's job may have taken the jid before the first slice did.
      if (caller.rules && (await store.jobLoad(jid))) await access.checkRead(caller, jid);
      const { returns, ...place } = (await source.follow(jid, cursor, 0)) ?? { returns: [], cursor, more: false };
      return { returns, cursor: place.cursor, more: place.more };
    }),

    serve(STOP, async ({ jid, kill: killing }, caller: Principal) => {
      const batch = batches.running.get(jid);
      if (!batch) return false;
      checkOwner(batch.record, caller);
      const stopped = await batch.halt("stop");
      const active = killing ? [...batch.window.active] : [];
      if (active.length > 0) await kill(batch.record, active, caller);
      return stopped || active.length > 0;
    }),
  ];
}

function statusCalls({ io }: Context, batches: Batches): Call[] {
  return [
    serve(STATUS, async ({ jid, members }) => {
      const live = batches.running.get(jid)?.window;
      const record = await batches.find(jid);
      if (!record) return null;
      const listed = members ? (live ?? new Window(record.policy)) : undefined;
      if (listed && !live) await batches.journal.replay(jid, listed);
      const standing = live?.standing ?? record.final;
      return standing ? statusOf(record, standing, io.clock.steady(), listed) : null;
    }),
    serve(LIST_ACTIVE, () =>
      batches.active().map(({ record, window }) => statusOf(record, window.standing, io.clock.steady())),
    ),
  ];
}
