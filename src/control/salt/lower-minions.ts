import { targetOf } from "../../fleet/targets/target.ts";
import type { Clock } from "../../io/io.ts";
import { within } from "../../io/timing.ts";
import { matchBranch } from "../../jobs/branches.ts";
import type { Fields } from "../../wire/fields.ts";
import type { Core } from "../core.ts";

/** The job waits meanwhile. Whoever is named later is still waited for, if the tool has not ended. */
const SURVEY_MS_MAX = 2000;

/** The minions behind relays that a job is for. The map tells where ids decide, and otherwise the relays are asked. */
export async function lowerMinions(clock: Clock, core: Core, load: Fields): Promise<string[]> {
  const { subtree, matcher, surveyor, relayId } = core;
  const branches = [...subtree.branches().values()];
  if (branches.length === 0) return [];
  const target = targetOf(load);
  const above = relayId === undefined ? [] : [relayId];
  const known = await Promise.all(branches.map((branch) => matchBranch(matcher, target, branch, above)));
  const mapped = known.flatMap(({ minions }) => minions);
  if (known.every(({ whole }) => whole) && branches.flat().every(({ current }) => current)) return mapped;
  // The publish reports a target that is malformed.
  const survey = await within(clock, SURVEY_MS_MAX, "survey", surveyor.survey(load)).catch(() => undefined);
  return survey ? [...survey.minions, ...survey.untold] : mapped;
}
