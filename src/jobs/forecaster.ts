/** Decides whom a job goes to from this master, and whom its caller should wait for. */
import type { MasterSettings } from "../config/settings.ts";
import type { Keys } from "../fleet/keys.ts";
import type { Presence } from "../fleet/presence/presence.ts";
import type { Candidates, Matches } from "../fleet/targets/matcher.ts";
import { expandNodegroups, matchCall, type Target, targetOf } from "../fleet/targets/target.ts";
import type { LowerRelay } from "../fleet/tree/subtree.ts";
import type { Context } from "../flow/context.ts";
import { type Absence, type Forecast, forecastOf } from "../link/forecast.ts";
import type { Terms } from "../link/terms.ts";
import { Fields } from "../wire/fields.ts";
import { pack, spliceMap } from "../wire/msgpack.ts";
import { absence } from "./absence.ts";
import { underLocalRules } from "./access/local-rules.ts";
import { passing } from "./access/rules.ts";
import { type BranchParts, candidatesOf, route, unknownAmong } from "./branches.ts";
import { rulesOf } from "./job.ts";
import { inSaltTerms, type Plan } from "./plan.ts";

/** Stale data must hide no minion. A few are asked whether they match; of more, only those that do speak. */
const ASKED_MAX = 100;
const TARGET_FIELDS = ["tgt", "tgt_type", "delimiter"];

export interface ForecasterParts extends BranchParts {
  keys: Keys;
  presence: Presence;
  /** Undefined for a master that has none above it. */
  relayId: string | undefined;
}

export interface Outlook {
  forecast: Forecast;
  plan: Plan;
  /** Ids in a list that are known nowhere. */
  missing: string[];
}

export class Forecaster {
  constructor(
    private readonly context: Context,
    private readonly settings: Pick<MasterSettings, "access" | "nodegroups" | "order_masters">,
    private readonly parts: ForecasterParts,
  ) {}

  /** Do this first, so that a job is stored and passed on as its minions will see it. */
  expand(job: Fields): Fields {
    return underLocalRules(expandNodegroups(job, this.settings.nodegroups), this.settings);
  }

  /** Throws a `PeerError` for a target that is malformed. */
  async outlook(job: Fields, terms: Terms): Promise<Outlook> {
    const { keys, subtree, matcher, relayId = "" } = this.parts;
    const { path = [] } = terms;
    const target = targetOf(job);
    // A key that was deleted a moment ago must not read this job.
    await keys.refresh();
    const own = this.ownMinions(path);
    const branches = [...subtree.branches().values()];
    const missing = target.ids ? unknownAmong(target.ids, [own, ...branches.flat()]) : [];

    const opaque = branches.flatMap((branch) => (branch[0].reports ? [] : branch));
    const known = () => [{ path, ids: own.ids() }, ...opaque.map((relay) => knownBehind(relay, path))];
    const matches = await matcher.withData(target, own);
    const { saltTarget, denied } = rulesOf(job)
      ? await this.restrict(job, target, matches, opaque, path)
      : { saltTarget: target.inSaltTerms(path, known), denied: [] };
    const packedTarget = saltTarget ? pack(saltTarget) : null;

    // Nobody who subscribes from here on gets a job that they may be called absent from.
    const decidedAt = this.context.io.clock.steady();
    const { away, ...expected } = this.expect(matches, terms);
    const routing = await route(this.parts, target, terms, target.ids !== undefined && missing.length === 0);
    const { reporting, older, stock } = routing.sent;
    const told = [...away, ...routing.absent];
    const forecast = forecastOf({
      relay: relayId,
      ...expected,
      ...this.doubts(matches, inSaltTerms(job.packed, packedTarget)),
      relays: [...reporting, ...older].filter((relay) => routing.awaited.has(relay)),
      open: stock.some((relay) => routing.awaited.has(relay)),
      absent: [...told, ...denied.map((id): [string, Absence] => [id, absence("denied")])],
      unreachable: routing.unreachable,
    });
    const plan: Plan = {
      minions: Object.values(matches).flat(),
      withheld: away.filter(([, { kept }]) => !kept).map(([id]) => id),
      relays: reporting,
      olderRelays: older,
      syndics: this.hasSyndics,
      saltTarget: packedTarget,
      decidedAt: told.length + routing.unreachable.length > 0 ? decidedAt : null,
      terms,
    };
    return { forecast, plan, missing };
  }

  /** For a question to some minions, or to all of this master's own. A relay that reports asks its own. */
  planOfProbe(asked: ReadonlySet<string> | undefined): Plan {
    const { keys, relays, subtree } = this.parts;
    const minions = [...(asked ?? keys.ids())].filter((id) => keys.has(id));
    const behindRelays = asked !== undefined && (minions.length < asked.size || minions.some((id) => relays.has(id)));
    const olderRelays = [...subtree.branches()].flatMap(([relay, [{ reports }]]) =>
      behindRelays && !reports ? [relay] : [],
    );
    const syndics = this.hasSyndics;
    return { minions, withheld: [], relays: [], olderRelays, syndics, saltTarget: null, decidedAt: null, terms: {} };
  }

  /** A stock syndic is an ordinary subscriber until it first sends something. */
  private get hasSyndics(): boolean {
    return this.settings.order_masters || this.parts.relays.accepted("stock").length > 0;
  }

  private ownMinions(path: readonly string[]): Candidates {
    const { keys, relays } = this.parts;
    return {
      path,
      has: (id) => keys.has(id) && relays.isMinion(id),
      ids: () => keys.ids().filter((id) => relays.isMinion(id)),
    };
  }

  /** Leaves in `matches` only those that passed. What is not known to match is granted nothing. */
  private async restrict(job: Fields, target: Target, matches: Matches, opaque: LowerRelay[], path: readonly string[]) {
    const { matcher } = this.parts;
    const matched = [...matches.sure, ...matches.likely];
    const passed = new Set(await passing(job, listed(matched, path), (...args) => matcher.withData(...args)));
    const denied = matched.filter((id) => !passed.has(id));
    Object.assign(matches, { sure: [...passed], likely: [], unlikely: [], untold: [] });

    // Such a relay cannot be trusted to check, or cannot be sent a job of its own, so its minions are judged here.
    for (const relay of opaque) {
      const candidates = candidatesOf(relay, path);
      const { sure } = await matcher.byId(target, candidates);
      const allowed = new Set(await passing(job, listed(sure, candidates.path), (...args) => matcher.byId(...args)));
      for (const id of sure) {
        if (!allowed.has(id)) denied.push(id);
        // One broadcast reaches both, so an id that is also a minion here must have passed here.
        else if (!this.parts.keys.has(id)) passed.add(id);
      }
    }
    return { saltTarget: { tgt: [...passed], tgt_type: "list" }, denied };
  }

  private expect({ sure, likely, untold }: Matches, { keep }: Terms) {
    const { presence, relays } = this.parts;
    const waiting = relays.waiting();
    const away: [string, Absence][] = [];
    const unseen: string[] = [];
    const mayAnswer = (reason: "away" | "untold") => (id: string) => {
      const { state, since, brine } = presence.ofMinion(id);
      if (state === "down" && since === undefined && waiting.includes(id)) away.push([id, absence("unapproved")]);
      else if (state === "down") away.push([id, absence(reason, { since, kept: keep && brine !== false })]);
      else if (state === "unknown") unseen.push(id);
      return state !== "down";
    };
    const minions = [...sure, ...likely];
    // The absent stay in the list, for a master above that knows no better.
    minions.forEach(mayAnswer("away"));
    return { minions, untold: untold.filter(mayAnswer("untold")), unseen, away };
  }

  /** How to find out who really matches, where that was judged by data. */
  private doubts({ likely, unlikely, untold }: Matches, load: Buffer): Partial<Forecast> {
    if (likely.length + unlikely.length + untold.length === 0) return {};
    const job = new Fields(load, "a job");
    const check = matchCall(job);
    const { up = [], unknown = [] } = Object.groupBy(unlikely, (id) => this.parts.presence.ofMinion(id).state);
    const asked = check && up.length <= ASKED_MAX ? up : [];
    const target = [...job].filter(([key]) => TARGET_FIELDS.includes(key));
    const sweep = up.length + unknown.length > asked.length ? spliceMap(target) : undefined;
    return { unlikely: asked, check: check && pack(check), sweep };
  }
}

function listed(ids: string[], path: readonly string[]): Candidates {
  const all = new Set(ids);
  return { path, has: (id) => all.has(id), ids: () => all };
}

const knownBehind = (relay: LowerRelay, above: readonly string[]) => ({
  path: [...above, ...relay.path],
  ids: relay.ids(),
});
