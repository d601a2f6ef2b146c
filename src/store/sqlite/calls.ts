/** What passes between the event loop and the store's thread. One packed buffer is far cheaper than cloned objects. */
import { Packr } from "msgpackr";
import { packWith } from "../../wire/msgpack.ts";
import type { StoreOptions, StoreReads, StoreWrites } from "../store.ts";

export type Call<Calls> = [name: keyof Calls, args: unknown[]];

export type Request =
  | { op: "open"; now: number; options: StoreOptions }
  | { op: "group"; now: number; writes: Call<StoreWrites>[]; reads: Call<StoreReads>[] }
  | { op: "close" };

export interface Failure {
  message: string;
  damaged: boolean;
}

export type Attempt<Result> = { result: Result; failure?: undefined } | { failure: Failure };

export interface Replies {
  open: Attempt<string>;
  group: { writes: Attempt<{ result: unknown[]; keptLocal: number }>; reads: Attempt<unknown>[] };
  close: Attempt<void>;
}

/** Where the database is served: a worker thread, or the simulator's own. */
export interface StoreThread {
  call(request: Uint8Array): Promise<Uint8Array>;
  stop(): void;
}

const packr = new Packr();

export const encode = (value: unknown): Uint8Array => packWith(packr, value);

export function decode<Value>(bytes: Uint8Array): Value {
  return packr.unpack(Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length));
}
