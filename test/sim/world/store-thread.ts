import type { Database } from "bun:sqlite";
import type { StoreThread } from "../../../src/store/sqlite/calls.ts";
import { encode } from "../../../src/store/sqlite/encoding.ts";
import { StoreServer } from "../../../src/store/sqlite/server.ts";
import type { Conditions } from "./conditions.ts";
import type { Life } from "./life.ts";
import { serially } from "./serially.ts";

const CLOSE = encode({ op: "close" });

/** The production store's server, on the world's own thread. */
export function fakeStoreThread(life: Life, conditions: Conditions, open: (path: string) => Database): StoreThread {
  const server = new StoreServer(open);
  let stopped = false;
  const stop = (): void => {
    // No transaction is open between steps, so closing keeps exactly what was committed.
    if (!stopped) server.handle(CLOSE);
    stopped = true;
    life.atEnd.delete(stop);
  };
  life.atEnd.add(stop);
  const handle = (request: Uint8Array): Uint8Array => {
    if (stopped) throw new Error("the thread was stopped");
    return server.handle(request);
  };
  return { stop, call: serially((request) => life.perform(conditions.storeMs, () => handle(request))) };
}
