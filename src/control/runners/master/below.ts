/** What the runners' calls share: the minions here, and the relays below. */
import type { Candidates } from "../../../fleet/targets/matcher.ts";
import type { Asker } from "../../../fleet/tree/questions.ts";
import type { LowerRelay } from "../../../fleet/tree/subtree.ts";
import type { Principal } from "../../../jobs/access/principal.ts";
import { messageOf } from "../../../observe/message.ts";
import type { Procedure, Served } from "../../../wire/procedure.ts";
import type { Call } from "../../call.ts";
import type { Core } from "../../core.ts";
import type { Unasked } from "../procedures.ts";

export const forRunners = (runners: string[], served: Served<Principal>): Call => ({ ...served, openTo: { runners } });

export const lowerRelays = ({ subtree }: Core): LowerRelay[] => [...subtree.branches().values()].flat();

/** The ways to the relays that take questions. */
export const reportingPaths = (core: Core): (readonly string[])[] =>
  lowerRelays(core).flatMap(({ reports, path }) => (reports ? [path] : []));

export const nameOf = ({ path }: LowerRelay): string => path.at(-1) ?? "";

/** As a target for a relay's minions sees this master. */
export const ownPath = ({ relayId }: Core): string[] => (relayId === undefined ? [] : [relayId]);

export function ownMinions({ keys, relays }: Core, path: readonly string[]): Candidates {
  return {
    path,
    has: (id) => keys.has(id) && relays.isMinion(id),
    ids: () => keys.ids().filter((id) => relays.isMinion(id)),
  };
}

/** The first relay on the way to this one whose link is down. */
export function breakBefore(relay: LowerRelay, all: LowerRelay[]): LowerRelay | undefined {
  return all.find(({ path, link }) => link.state === "down" && path.every((id, depth) => relay.path[depth] === id));
}

/** Whether what came from the end of `path` may be believed of this minion. */
export function mayTell({ relays }: Core, [first]: readonly string[], minion: string): boolean {
  return first === undefined || relays.speaksFor(first, minion);
}

/** Whatever goes wrong at one relay costs only that relay's part of the answer. */
export async function askEach<Args, Answer>(
  { questions }: Core,
  paths: (readonly string[])[],
  question: Procedure<Args, Answer>,
  argsFor: (path: readonly string[]) => Args,
  asker?: Asker,
): Promise<{ answers: [path: string[], Answer][]; unasked: Unasked }> {
  const unasked: Unasked = [];
  const asking = paths.map(async (path): Promise<[string[], Answer][]> => {
    try {
      return [[[...path], await questions.ask(path, question, argsFor(path), asker)]];
    } catch (error) {
      const relay = path.at(-1);
      if (relay === undefined) throw error;
      unasked.push({ relay, cause: messageOf(error) });
      return [];
    }
  });
  return { answers: (await Promise.all(asking)).flat(), unasked };
}
