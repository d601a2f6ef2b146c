/** Finds the minions that a job would reach now. Only those of which the tree is not sure are pinged. */

import type { Context } from "../../flow/context.ts";
import { nextTurn } from "../../io/timing.ts";
import { deliveryMs } from "../../link/salt-protocol.ts";
import { StoreError } from "../../store/store.ts";
import { Fields } from "../../wire/fields.ts";
import { pack, packMap } from "../../wire/msgpack.ts";
import { absence } from "../absence.ts";
import { NO_ROOM } from "../from-above.ts";
import { rulesOf } from "../job.ts";
import type { JobSource } from "../job-source.ts";
import type { Publisher } from "../publisher.ts";
import type { Surveyor } from "../surveyor.ts";
import { type Timers, Wait } from "../wait.ts";
import { type LocatorParts, locator } from "./locator.ts";
import type { Roll } from "./shapes.ts";

/** Any other kind is judged by data that may be stale. */
const TARGETS_BY_ID = ["glob", "list", "pcre"];
const PING_FIELDS = ["tgt", "tgt_type", "delimiter", "user"];
/** A long timeout is meant for the job. The roll call must fit in one request to the master. */
const TIMER_SECONDS_MAX = 15;
const PING_MS_MAX = 35_000;
const IDS_PER_TURN = 1000;

export interface RollCallParts extends LocatorParts {
  surveyor: Surveyor;
  publisher: Publisher;
  source: JobSource;
  newJid(): string;
}

export async function rollCall(context: Context, parts: RollCallParts, job: Fields, timers: Timers): Promise<Roll> {
  const { minions, untold, absent, denied, unsurveyed } = await parts.surveyor.survey(job);
  const known = TARGETS_BY_ID.includes(job.text("tgt_type") ?? "glob") && untold.length + unsurveyed.length === 0;
  // A ping of the whole target would reach minions that a restricted caller may not touch.
  if (!known && !rulesOf(job)) return ping(context, parts, job, timers);

  const up = (await knownUp(context, parts, minions)).difference(new Set(absent));
  const others = minions.filter((id) => !up.has(id));
  const listed = new Fields(job.rewrite([], { tgt: pack(others), tgt_type: pack("list") }), "a job");
  const roll = others.length > 0 ? await ping(context, parts, listed, timers) : undefined;
  return {
    present: [...up, ...(roll?.present ?? [])].sort(),
    absent: [...(roll?.absent ?? []), ...denied.map((id): Roll["absent"][number] => [id, absence("denied")])],
    unreachable: cutOff(parts, unsurveyed),
  };
}

/** Behind the others, a restricted job is for the minions that are known there, batch or no batch. */
function cutOff({ subtree }: LocatorParts, relays: string[]): Roll["unreachable"] {
  return [...subtree.branches().values()].flat().flatMap(({ path, link }): Roll["unreachable"] => {
    const relay = path.at(-1) ?? "";
    if (link.state !== "down" || !relays.includes(relay)) return [];
    return [[relay, absence("unreachable", { relay, since: link.since })]];
  });
}

async function knownUp({ io }: Context, parts: LocatorParts, minions: string[]): Promise<Set<string>> {
  const up = new Set<string>();
  for (let from = 0; from < minions.length; from += IDS_PER_TURN) {
    const stateOf = locator(parts);
    for (const id of minions.slice(from, from + IDS_PER_TURN)) if (stateOf(id) === "up") up.add(id);
    await nextTurn(io.clock);
  }
  return up;
}

async function ping({ io, life }: Context, parts: RollCallParts, job: Fields, timers: Timers): Promise<Roll> {
  const { clock } = io;
  const timeout = Math.min(timers.timeout, TIMER_SECONDS_MAX);
  const gather_job_timeout = Math.min(timers.gather_job_timeout, TIMER_SECONDS_MAX);
  const addressed = Object.fromEntries([...job].filter(([key]) => PING_FIELDS.includes(key)));
  const published = await parts.publisher.publish({
    jid: parts.newJid(),
    load: new Fields(packMap({ fun: "test.ping", arg: [] }, addressed), "a job"),
    deadline: clock.steady() + deliveryMs(timeout),
    terms: { timeout_ms: timeout * 1000, gather_ms: gather_job_timeout * 1000 },
  });
  if (published.outcome === "full") throw new Error(`the job was refused: ${NO_ROOM}`);
  if (published.outcome !== "published") return { present: [], absent: [], unreachable: [] };

  const wait = new Wait(clock, { ...timers, timeout, gather_job_timeout }, parts.source, published.jid);
  for (const endAt = clock.steady() + PING_MS_MAX; !wait.done && clock.steady() < endAt; ) {
    await wait.next();
    // A command asks again after this kind of error.
    if (life.stopping) throw new StoreError("the master is stopping");
  }
  const { tally } = wait;
  const late = [...tally.pending().keys()].map((id): Roll["absent"][number] => [id, absence("unknown")]);
  return {
    present: [...tally.returned].sort(),
    absent: [...tally.absent, ...late],
    unreachable: [...tally.unreachable],
  };
}
