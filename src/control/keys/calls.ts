import type { MasterSettings } from "../../config/settings.ts";
import { KEY_STATES, listKeys } from "../../fleet/key-folders.ts";
import type { Asker } from "../../fleet/tree/questions.ts";
import type { Context } from "../../flow/context.ts";
import type { Clock } from "../../io/io.ts";
import { nextTurn } from "../../io/timing.ts";
import type { Principal } from "../../jobs/access/principal.ts";
import { compileGlobs, hasWildcards } from "../../wire/glob.ts";
import { serve } from "../../wire/procedure.ts";
import type { Call } from "../call.ts";
import type { Core } from "../core.ts";
import { OwnKeys } from "./own-keys.ts";
import * as calls from "./procedures.ts";

const PAGE_KEYS = 5000;
const MATCHES_PER_TURN = 5000;
/** Keys are public, and showing one begins with finding it, so any of these opens every way of looking. */
const LOOKING = ["list", "list_all", "name_match", "glob_match", "print", "key_str", "finger"].map(
  (name) => `key.${name}`,
);

export function keyCalls(context: Context, settings: MasterSettings, core: Core): Call[] {
  const { questions, subtree, relays } = core;
  const own = new OwnKeys(context, settings, core);
  questions.answer(serve(calls.READ_QUESTION, ({ keys }) => own.read(keys)));
  questions.answer(serve(calls.CHANGE_QUESTION, (change, { path }: Asker) => own.change(change.act, change, path)));

  const lowerRelays = () => [...subtree.branches().values()].flat();

  async function keysAt(path: string[]): Promise<Iterable<calls.KeyRef>> {
    if (path.length > 0) {
      const branch = subtree.branches().get(path[0] ?? "");
      return branch?.find((relay) => relay.path.join("/") === path.join("/"))?.keys() ?? [];
    }
    const byState = KEY_STATES.map(async (state) => {
      return (await listKeys(context.io.files, settings.pki_dir, state)).map((id) => ({ id, state, finger: null }));
    });
    return (await Promise.all(byState)).flat();
  }

  const looking = [
    serve(calls.LOWER_RELAYS, () => {
      return lowerRelays().map(({ path, reports, current, unlisted }) => ({
        path: [...path],
        reports,
        current,
        unlisted,
      }));
    }),
    serve(calls.FIND_KEYS, async ({ path, globs, after }) =>
      pageOf(context.io.clock, await keysAt(path), globs, after),
    ),
    serve(calls.READ_KEYS, ({ path, keys }) => questions.ask(path, calls.READ_QUESTION, { keys })),
  ];
  const changing = calls.KEY_ACTS.map((act): Call => {
    const served = serve(calls.changeKeysCall(act), ({ path, ...change }, caller: Principal) => {
      return questions.ask(path, calls.CHANGE_QUESTION, { ...change, act, user: caller.name ?? change.user });
    });
    return { ...served, openTo: { wheel: [`key.${act}`] } };
  });
  const rereading = serve(calls.REREAD_RELAYS, async ({ forgetMinions }) => {
    await relays.refresh();
    for (const id of forgetMinions) if (relays.has(id)) relays.forgetMinion(id);
    return [...relays.accepted("brine"), ...relays.accepted("stock")].filter((id) => relays.isMinion(id));
  });
  return [...looking.map((served) => ({ ...served, openTo: { wheel: LOOKING } })), ...changing, rereading];
}

export async function pageOf(clock: Clock, all: Iterable<calls.KeyRef>, globs: string[], after: string) {
  const matches = compileGlobs(globs);
  const keysPerTurn = Math.ceil(MATCHES_PER_TURN / Math.max(1, globs.filter(hasWildcards).length));
  const left = new Map<string, calls.KeyRef>();
  let passed = 0;
  for (const key of all) {
    if (++passed % keysPerTurn === 0) await nextTurn(clock);
    const place = `${key.id}/${key.state}`;
    if (place > after && matches(key.id)) left.set(place, key);
  }
  const places = [...left.keys()].sort().slice(0, PAGE_KEYS);
  const keys = places.flatMap((place) => left.get(place) ?? []).map(({ id, state, finger }) => ({ id, state, finger }));
  return { keys, next: left.size > PAGE_KEYS ? (places.at(-1) ?? null) : null };
}
