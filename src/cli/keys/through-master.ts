/** The keys that the running master reaches: its own, and those of the relays below it. */
import type { Calling } from "../../control/call.ts";
import * as calls from "../../control/keys/procedures.ts";
import type { KeyState } from "../../fleet/key-folders.ts";
import { clock } from "../../io/clock.ts";
import { within } from "../../io/timing.ts";
import { messageOf } from "../../observe/message.ts";
import { HERE, type Key, type Place } from "./place.ts";

/** The folders must stay within reach of an operator whose master hangs. */
const FIRST_ANSWER_MS = 15_000;

export const promptly = <Answer>(call: Promise<Answer>): Promise<Answer> =>
  within(clock, FIRST_ANSWER_MS, "answer from the master", call);

export const isNotRunning = (error: unknown): boolean => /^cannot connect to .* running\?$/s.test(messageOf(error));

export async function lowerPlaces(master: Calling): Promise<Place[]> {
  const relays = await promptly(master.call(calls.LOWER_RELAYS, {}));
  return relays.map((relay) => placeThrough(master, relay));
}

export const ownPlace = (master: Calling): Place => placeThrough(master, HERE);

function placeThrough(master: Calling, standing: calls.RelayStanding): Place {
  const { path } = standing;
  const place: Place = {
    ...standing,
    async find(globs) {
      const found: Key[] = [];
      for (let after: string | null = ""; after !== null; ) {
        const page: { keys: calls.KeyRef[]; next: string | null } = await master.call(calls.FIND_KEYS, {
          path,
          globs,
          after,
        });
        for (const { id, state, finger } of page.keys) found.push({ place, group: state, name: id, finger });
        after = page.next;
      }
      return found;
    },
    async read(keys) {
      const pems = await Array.fromAsync(slices(keys), (keys) => master.call(calls.READ_KEYS, { path, keys }));
      return pems.flat();
    },
    async change(act, all, options) {
      const problems: (string | null)[] = [];
      try {
        for (const keys of slices(all)) {
          problems.push(...(await master.call(calls.changeKeysCall(act), { ...options, path, keys })));
        }
        return problems;
      } catch (error) {
        return [...problems, ...all.slice(problems.length).map(() => messageOf(error))];
      }
    },
  };
  return place;
}

function* slices(keys: Key[]): Generator<calls.KeyRef[]> {
  for (let at = 0; at < keys.length; at += calls.KEYS_PER_CALL) {
    const slice = keys.slice(at, at + calls.KEYS_PER_CALL);
    yield slice.map(({ name, group, finger }) => ({ id: name, state: group as KeyState, finger }));
  }
}
