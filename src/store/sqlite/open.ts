import { dirname } from "node:path";
import type { Context } from "../../flow/context.ts";
import { Thread } from "../../io/thread.ts";
import type { Store, StoreOptions } from "../store.ts";
import type { StoreThread } from "./calls.ts";
import { GroupCommit } from "./group-commit.ts";
import { LargeBodies } from "./large-bodies.ts";
import { resultTopics, Watchers } from "./watchers.ts";

type StoreContext = Pick<Context, "io" | "log" | "warnings">;

export const startStoreThread = (): StoreThread => new Thread(new URL("./worker.ts", import.meta.url));

/** A store that turns out to be damaged is kept aside, and a new one takes its place. */
export async function openSqliteStore(
  context: StoreContext,
  settings: Omit<StoreOptions, "newId">,
  startThread: () => StoreThread,
): Promise<Store> {
  const { files, random } = context.io;
  const { path } = settings;
  await files.makeDirectory(dirname(path), 0o700);
  // It holds keys and results. SQLite gives its log the mode of the main file.
  if (!(await files.stat(path))) await files.write(path, "", { mode: 0o600, durable: true });

  const calls = new GroupCommit(context, startThread());
  const options = { ...settings, newId: random.bytes(16).toString("hex") };
  const opened = await calls.open(options);
  if (opened.failure) {
    await calls.close();
    if (!opened.failure.damaged) throw new Error(`cannot open the store ${path}: ${opened.failure.message}`);
    await keepAside(context, path);
    return openSqliteStore(context, settings, startThread);
  }

  const watchers = new Watchers();
  const large = new LargeBodies(random, calls, watchers.after(calls.write("addReturns"), resultTopics));
  const cursors = new Set<() => number>();
  let closing: Promise<void> | undefined;
  return {
    id: opened.result,
    watch: (topic, wake) => watchers.add(topic, wake),
    spare(cursor) {
      cursors.add(cursor);
      return () => void cursors.delete(cursor);
    },
    damaged: calls.damage.promise,
    close() {
      // Only once: by a second call, the file may belong to a new store.
      closing ??= calls.close().then(() => (calls.damaged ? keepAside(context, path) : undefined));
      return closing;
    },
    addPublish: watchers.after(calls.write("addPublish"), ({ jid }) => ["publishes", "outbox", "log", `job ${jid}`]),
    addReturns: (returns) => large.addReturns(returns),
    addForecasts: watchers.after(calls.write("addForecasts"), resultTopics),
    addEvents: watchers.after(calls.write("addEvents"), () => ["outbox"]),
    settle: calls.write("settle"),
    retrySetAside: watchers.after(calls.write("retrySetAside"), () => ["outbox"]),
    bindUpstream: watchers.after(calls.write("bindUpstream"), () => ["outbox"]),
    advance: calls.write("advance"),
    setValue: calls.write("setValue"),
    putRecords: calls.write("putRecords"),
    removeRecords: calls.write("removeRecords"),
    prune: () => large.prune(cursors.size > 0 ? Math.min(...cursors.values().map((cursor) => cursor())) : undefined),
    cursor: calls.read("cursor"),
    value: calls.read("value"),
    lastPublish: calls.read("lastPublish"),
    publishesAfter: calls.read("publishesAfter"),
    readOutbox: async (...args) => large.fill(await calls.read("readOutbox")(...args)),
    job: calls.read("job"),
    owes: calls.read("owes"),
    jobLoad: calls.read("jobLoad"),
    async follow(...args) {
      const progress = await calls.read("follow")(...args);
      return progress && { ...progress, returns: await large.fill(progress.returns) };
    },
    async logAfter(...args) {
      const page = await calls.read("logAfter")(...args);
      return { ...page, entries: await large.fill(page.entries) };
    },
    logEnd: calls.read("logEnd"),
    returnsOf: async (...args) => large.fill(await calls.read("returnsOf")(...args)),
    forecastsOf: calls.read("forecastsOf"),
    unreturned: calls.read("unreturned"),
    jobsBefore: calls.read("jobsBefore"),
    records: calls.read("records"),
    recordsAfter: calls.read("recordsAfter"),
    usage: calls.read("usage"),
  };
}

async function keepAside({ io, log }: StoreContext, path: string): Promise<void> {
  const day = new Date(io.clock.now()).toISOString().slice(0, 10);
  const keptAs = `${path}.damaged-${day}-${io.random.bytes(4).toString("hex")}`;
  if (await io.files.stat(`${path}-wal`)) await io.files.move(`${path}-wal`, `${keptAs}-wal`);
  await io.files.move(path, keptAs);
  log.error(
    { keptAs },
    "the store is damaged; it is kept aside, with whatever it still owed, and a new one is started",
  );
}
