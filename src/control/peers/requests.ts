/** What a minion may have its master do: `peer`, `peer_run` and `allow_minion_key_revoke`. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { minionCaller, permittedTo } from "../../jobs/access/minion-rules.ts";
import { Busy, quoted, Refused } from "../../jobs/access/refused.ts";
import { type SealedHandler, slow } from "../../link/down/router.ts";
import { messageOf } from "../../observe/message.ts";
import type { Fields } from "../../wire/fields.ts";
import { NIL, pack, spliceMap } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";
import type { Core } from "../core.ts";
import { OwnKeys } from "../keys/own-keys.ts";
import type { Runs } from "../runners/inside/runs.ts";
import { parsedArguments } from "./arguments.ts";
import { servingOnce } from "./once.ts";
import { PeerJobs } from "./peer-jobs.ts";

/** It is all that Salt tells a peer whom it refuses. */
const REFUSED = pack({});
/** What Salt gives for a job that matches nobody. */
const NO_JID = 0;

function withOutputter(result: Fields): Buffer {
  const out = result.raw("out");
  return spliceMap(Object.entries({ ret: result.raw("return") ?? NIL, ...(out && { out }) }));
}

export function peerRequests(
  context: Context,
  settings: MasterSettings,
  core: Core,
  runs: Pick<Runs, "start">,
): Record<string, SealedHandler> {
  const jobs = new PeerJobs(context, settings, core);

  const once = servingOnce(context);

  const guarded = (handler: SealedHandler): SealedHandler =>
    slow((load, id) =>
      handler(load, id).catch((error) => {
        if (error instanceof Busy) throw new Error(error.message);
        if (!(error instanceof PeerError)) throw error;
        context.warnings.add("refused a peer's request", { id, cmd: load.text("cmd"), cause: error.message });
        return REFUSED;
      }),
    );

  async function publish(load: Fields, id: string): Promise<Buffer> {
    const { jid = NO_JID, minions } = await jobs.publish(id, load);
    return pack({ jid, minions });
  }

  async function readReturns(load: Fields, id: string): Promise<Buffer> {
    if (load.number("jid") === NO_JID) return pack({});
    const jid = load.needText("jid");
    await jobs.checkOwner(id, jid);
    return spliceMap((await jobs.returns(jid)).entries().map(([minion, result]) => [minion, withOutputter(result)]));
  }

  async function publishAndWait(load: Fields, id: string): Promise<Buffer> {
    const job = await jobs.publish(id, load);
    if (job.jid === undefined) return pack({});
    const returns = [...(await jobs.returns(job.jid, job))];
    if (load.text("form") !== "full")
      return spliceMap(returns.map(([id, result]) => [id, result.raw("return") ?? NIL]));
    return spliceMap([["__jid__", job.jid], ...returns.map(([id, result]) => [id, withOutputter(result)] as const)]);
  }

  async function run(load: Fields, id: string): Promise<Buffer> {
    const fun = load.needText("fun");
    if (permittedTo(settings.peer_run, id, [fun]).length === 0) {
      throw new Refused(`no rule in peer_run lets it run ${quoted(fun)}`);
    }
    const arg = parsedArguments(load);
    try {
      return (await runs.start({ form: "runner", fun, arg, caller: minionCaller(id), user: id }).done).value;
    } catch (error) {
      if (error instanceof Busy) throw error;
      // As under Salt, a runner that cannot run answers with the reason.
      return pack(messageOf(error));
    }
  }

  async function revoke(load: Fields, id: string): Promise<Buffer> {
    if (!settings.allow_minion_key_revoke) throw new Refused("allow_minion_key_revoke is off");
    const keys = [{ id, state: "accepted" as const, finger: null }];
    const change = { keys, user: id, rotate: null, preserve: Boolean(load.value("preserve_minion_cache")) };
    const [problem] = await new OwnKeys(context, settings, core).change("delete", change, []);
    if (problem) throw new Error(`the key of ${id} could not be deleted: ${problem}`);
    return pack(true);
  }

  return {
    minion_pub: guarded(once(publish)),
    pub_ret: guarded(readReturns),
    minion_publish: guarded(once(publishAndWait)),
    minion_runner: guarded(once(run)),
    revoke_auth: guarded(revoke),
  };
}
