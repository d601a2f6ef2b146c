/** Things to store, and short ways to read them back. */
import type { Lane, NewPublish, NewReturn, Store } from "../../src/store/store.ts";

export const START_MS = Date.UTC(2026, 0, 1);
export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const ALL = { items: 100_000, bytes: 1e9 };

export const bytes = (text: string): Buffer => Buffer.from(text);
export const at = (seq: number, cursor = "peer") => ({ position: { cursor, seq } });

export const job = (jid: string, rest: Partial<NewPublish> = {}): NewPublish => ({
  jid,
  identity: `identity of ${jid}`,
  alias: `alias of ${jid}`,
  target: "*",
  load: bytes(`load of ${jid}`),
  deadline: START_MS + 5000,
  ...rest,
});

export const asked = (jid: string, rest: Partial<NewPublish> = {}) => job(jid, { upstream: "top", ...rest });

export const answer = (jid: string, minion: string, rest: Partial<NewReturn> = {}): NewReturn => ({
  jid,
  minion,
  body: bytes(`${minion} did ${jid}`),
  ...rest,
});

export const answers = (jid: string, count: number, size = 10): NewReturn[] =>
  Array.from({ length: count }, (_, index) => answer(jid, `m${index}`, { body: Buffer.alloc(size, 1) }));

export const minions = (returns: { minion: string | null }[] = []) => returns.map(({ minion }) => minion);

/** The bodies in one lane, as text. */
export async function owed(store: Store, lane: Lane = "returns", upstream = "top"): Promise<string[]> {
  return (await store.readOutbox(upstream, lane, 0, ALL)).map(({ body }) => String(body));
}

/** Plays an upstream that takes a whole lane, but for the returns of the `refused` minions. */
export async function deliver(store: Store, lane: Lane = "returns", upstream = "top", refused: string[] = []) {
  const items = await store.readOutbox(upstream, lane, 0, ALL);
  const seqs = items.filter(({ minion }) => refused.includes(minion ?? "")).map(({ seq }) => seq);
  await store.settle(upstream, lane, items.at(-1)?.seq ?? 0, seqs);
  return items;
}

export async function outboxOf(store: Store, upstream = "top") {
  const outbox = (await store.usage()).outboxes.find(({ names }) => names.includes(upstream));
  if (!outbox) throw new Error(`${upstream} has no outbox`);
  return outbox;
}

export async function pruneAll(store: Store) {
  const total = { steps: 0, early: 0, abandoned: 0 };
  for (let more = true; more; total.steps++) {
    const report = await store.prune();
    total.early += report.early;
    total.abandoned += report.abandoned;
    more = report.more;
  }
  return total;
}

/** Those of the jobs that the store still knows. */
export async function known(store: Store, ...jids: string[]): Promise<string[]> {
  const found = await Promise.all(jids.map((jid) => store.follow(jid, 0, { items: 1, bytes: 1 })));
  return jids.filter((_, index) => found[index]);
}

/** The reason for which `work` fails. */
export const failureOf = (work: Promise<unknown>): Promise<Error | undefined> =>
  work.then(
    () => undefined,
    (error) => error,
  );
