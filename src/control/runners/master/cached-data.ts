/** Grains, pillar and mine stay with the master that a minion signs in to, which is asked for them a page at a time. */
import { z } from "zod";
import type { MasterSettings } from "../../../config/settings.ts";
import { checkTarget, expandNodegroups, targetOf } from "../../../fleet/targets/target.ts";
import type { Context } from "../../../flow/context.ts";
import { candidatesOf } from "../../../jobs/branches.ts";
import { Fields } from "../../../wire/fields.ts";
import { procedure, serve } from "../../../wire/procedure.ts";
import type { Call } from "../../call.ts";
import type { Core } from "../../core.ts";
import { CLEARED } from "../../mine/procedures.ts";
import { mapIn } from "../packed-map.ts";
import { CACHED, Cached, OWNERS } from "../procedures.ts";
import { askEach, forRunners, lowerRelays, mayTell, ownMinions, ownPath } from "./below.ts";

const ids = z.array(z.string());
const Kind = z.enum(["grains", "pillar", "mine"]);

const MATCHING_HERE = procedure("cache.matching", z.object({ target: z.instanceof(Buffer), path: ids }), ids);
const CACHED_HERE = procedure("cache.page", z.object({ kind: Kind, minions: ids }), Cached);

export function cacheCalls(_context: Context, core: Core, { nodegroups }: MasterSettings): Call[] {
  const { questions, matcher, keys, data } = core;

  async function matchingHere({ target, path }: { target: Buffer; path: string[] }): Promise<string[]> {
    await Promise.all([keys.refresh(), data.caughtUp()]);
    const { sure, likely } = await matcher.withData(targetOf(new Fields(target, "a target")), ownMinions(core, path));
    return [...sure, ...likely];
  }
  questions.answer(serve(MATCHING_HERE, matchingHere));
  questions.answer(
    serve(CACHED_HERE, async ({ kind, minions }) => {
      for await (const page of data.read(kind, minions)) return page;
      return [];
    }),
  );

  const owners = serve(OWNERS, async (asked) => {
    const job = expandNodegroups(new Fields(asked.target, "a target"), nodegroups);
    checkTarget(job);
    const [target, parsed, here] = [job.packed, targetOf(job), ownPath(core)];
    const own = { path: [], minions: await matchingHere({ target, path: here }) };
    const concerned: (readonly string[])[] = [];
    for (const relay of lowerRelays(core)) {
      if (!relay.current || (await matcher.canMatch(parsed, candidatesOf(relay, here)))) concerned.push(relay.path);
    }
    const argsFor = (path: readonly string[]) => ({ target, path: [...here, ...path] });
    const { answers, unasked } = await askEach(core, concerned, MATCHING_HERE, argsFor);
    const lower = answers.map(([path, all]) => ({ path, minions: all.filter((id) => mayTell(core, path, id)) }));
    // Of two owners the last counts, and so a relay cannot speak for a minion of this master's.
    return { owners: [...lower, own], unasked };
  });

  const pages = Kind.options.map((kind) => {
    const page = serve(CACHED[kind], async ({ path, minions }) => {
      const { answers, unasked } = await askEach(core, [path], CACHED_HERE, () => ({ kind, minions }));
      return { page: answers.flatMap(([, page]) => page.filter(([, data]) => mapIn(data))), unasked };
    });
    return forRunners([`cache.${kind}`], page);
  });
  const runners = [...Kind.options, ...CLEARED.map((what) => `clear_${what}`)].map((name) => `cache.${name}`);
  return [forRunners(runners, owners), ...pages];
}
