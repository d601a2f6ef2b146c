/** What the runners' calls share: the minions here, and the relays below. */
import type { Candidates } from "../../../fleet/targets/matcher.ts";
import { Unreachable } from "../../../fleet/tree/questions.ts";
import type { LowerRelay } from "../../../fleet/tree/subtree.ts";
import type { Principal } from "../../../jobs/access/principal.ts";
import { PeerError } from "../../../wire/peer-error.ts";
import type { Procedure, Served } from "../../../wire/procedure.ts";
import type { Call } from "../../call.ts";
import type { Core } from "../../core.ts";

const ASKED_AT_ONCE = 16;

export const forRunners = (runners: string[], served: Served<Principal>): Call => ({ ...served, openTo: { runners } });

export const lowerRelays = ({ subtree }: Core): LowerRelay[] => [...subtree.branches().values()].flat();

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

/** Undefined if the relay is away, or its answer is of no use. */
export async function tryAsking<Args, Answer>(
  { questions }: Core,
  path: readonly string[],
  question: Procedure<Args, Answer>,
  args: Args,
): Promise<Answer | undefined> {
  try {
    return await questions.ask(path, question, args);
  } catch (error) {
    if (path.length > 0 && (error instanceof Unreachable || error instanceof PeerError)) return undefined;
    throw error;
  }
}

export async function askEach<Args, Answer>(
  core: Core,
  relays: LowerRelay[],
  question: Procedure<Args, Answer>,
  argsFor: (relay: LowerRelay) => Args,
): Promise<{ answers: [path: string[], Answer][]; unasked: string[] }> {
  const answers = new Map<LowerRelay, Answer>();
  const waiting = relays.values();
  const work = async (): Promise<void> => {
    for (const relay of waiting) {
      const answer = relay.reports ? await tryAsking(core, relay.path, question, argsFor(relay)) : undefined;
      if (answer !== undefined) answers.set(relay, answer);
    }
  };
  await Promise.all(Array.from({ length: ASKED_AT_ONCE }, work));
  return {
    answers: relays.flatMap((relay) => (answers.has(relay) ? [[[...relay.path], answers.get(relay) as Answer]] : [])),
    unasked: relays.filter((relay) => !answers.has(relay)).map(nameOf),
  };
}
