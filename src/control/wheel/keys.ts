/** The wheel functions that reactions use most. Like Salt's, they act on this master's own keys. */
import * as is from "../../config/values.ts";
import { KEY_FOLDERS, KEY_STATES, type KeyState } from "../../fleet/key-folders.ts";
import { pack } from "../../wire/msgpack.ts";
import { changeKeysCall, FIND_KEYS, KEYS_PER_CALL, type KeyAct, type KeyRef } from "../keys/procedures.ts";
import { type Runner, type RunnerClient, type RunnerResult, runner } from "../runners/runner.ts";

const match = is.listOf(is.name).refine((globs) => globs.length > 0, "a glob of ids, or a list of them");
const included = is.flag.default(false);

async function find(client: RunnerClient, globs: string[]): Promise<KeyRef[]> {
  const found: KeyRef[] = [];
  for (let after: string | null = ""; after !== null; ) {
    const page: { keys: KeyRef[]; next: string | null } = await client.call(FIND_KEYS, { path: [], globs, after });
    for (const key of page.keys) found.push(key);
    after = page.next;
  }
  return found;
}

/** Gives the keys that match afterwards, by folder. */
async function change(client: RunnerClient, act: KeyAct, given: string[], from: KeyState[]): Promise<RunnerResult> {
  const globs = given.flatMap((each) => each.split(","));
  const chosen = (await find(client, globs)).filter(({ state }) => from.includes(state));
  for (let at = 0; at < chosen.length; at += KEYS_PER_CALL) {
    const keys = chosen.slice(at, at + KEYS_PER_CALL);
    const asked = { path: [], keys, user: "wheel", rotate: null, preserve: false };
    const problems = await client.call(changeKeysCall(act), asked);
    const failed = problems.findIndex((problem) => problem !== null);
    if (failed >= 0) throw new Error(`could not ${act} the key of ${keys[failed]?.id}: ${problems[failed]}`);
  }
  const byFolder = Map.groupBy(await find(client, globs), ({ state }) => KEY_FOLDERS[state]);
  return {
    value: pack(Object.fromEntries(byFolder.entries().map(([name, keys]) => [name, keys.map(({ id }) => id)]))),
  };
}

const pendingAnd = (others: Partial<Record<KeyState, boolean>>): KeyState[] =>
  KEY_STATES.filter((state) => state === "pending" || others[state]);

const ALL = [
  runner({
    name: "key.accept",
    description: "Accept the keys that match",
    parameters: { match, include_rejected: included, include_denied: included },
    run: (client, { match, include_rejected: rejected, include_denied: denied }) =>
      change(client, "accept", match, pendingAnd({ rejected, denied })),
  }),
  runner({
    name: "key.reject",
    description: "Reject the keys that match",
    parameters: { match, include_accepted: included, include_denied: included },
    run: (client, { match, include_accepted: accepted, include_denied: denied }) =>
      change(client, "reject", match, pendingAnd({ accepted, denied })),
  }),
  runner({
    name: "key.delete",
    description: "Delete the keys that match",
    parameters: { match },
    run: (client, { match }) => change(client, "delete", match, [...KEY_STATES]),
  }),
];

export const WHEEL_FUNCTIONS: ReadonlyMap<string, Runner> = new Map(ALL.map((each) => [each.name, each]));
