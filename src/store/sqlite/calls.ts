/** What passes between the event loop and the store's thread. */
import type { NewReturn, PruneReport, ReturnOutcome, StoreOptions, StoreReads, StoreWrites } from "../store.ts";
import type { Handle, StoredBody } from "./parts.ts";

/** "wanted" means that it would be stored, if the parts of its body were there. */
export type EngineOutcome = ReturnOutcome | "wanted";

export interface EngineWrites extends Omit<StoreWrites, "addReturns" | "prune"> {
  addReturns(returns: NewReturn<StoredBody>[]): EngineOutcome[];
  addPart(handle: Handle, at: number, bytes: Buffer): void;
  prune(inUse: readonly Handle[], sparedAfter: number | undefined): PruneReport;
}

export interface EngineReads extends StoreReads<StoredBody> {
  part(handle: Handle, at: number): Buffer | undefined;
}

export type Call<Calls> = [name: keyof Calls, args: unknown[]];

export type Request =
  | { op: "open"; now: number; options: StoreOptions }
  | { op: "group"; now: number; writes: Call<EngineWrites>[]; reads: Call<EngineReads>[] }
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
