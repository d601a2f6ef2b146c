import type { Context } from "../../flow/context.ts";
import { nextTurn } from "../../io/timing.ts";
import { messageOf } from "../../observe/message.ts";
import { StoreError, type StoreOptions } from "../store.ts";
import type { Attempt, Call, EngineReads, EngineWrites, Failure, Replies, Request, StoreThread } from "./calls.ts";
import { decode, encode } from "./encoding.ts";

interface Waiting<Calls> {
  call: Call<Calls>;
  resolve(result: never): void;
  reject(error: Error): void;
}

/**
 * Sends everything that has gathered as one transaction, as soon as the last one is done. There is no timer: a lone
 * write goes at once, and groups grow only under load, when many writes share one fsync.
 */
export class GroupCommit {
  readonly damage = Promise.withResolvers<void>();
  damaged = false;
  private writes: Waiting<EngineWrites>[] = [];
  private reads: Waiting<EngineReads>[] = [];
  private working: Promise<void> | undefined;
  private failing = false;
  private closed = false;
  private options: StoreOptions | undefined;
  /** A thread that died is replaced by one that has no database open. */
  private threadLost = false;

  constructor(
    private readonly context: Pick<Context, "io" | "log" | "warnings">,
    private readonly thread: StoreThread,
  ) {}

  write<Name extends keyof EngineWrites>(name: Name) {
    return (...args: Parameters<EngineWrites[Name]>) =>
      this.enqueue<EngineWrites, ReturnType<EngineWrites[Name]>>(this.writes, [name, args]);
  }

  read<Name extends keyof EngineReads>(name: Name) {
    return (...args: Parameters<EngineReads[Name]>) =>
      this.enqueue<EngineReads, ReturnType<EngineReads[Name]>>(this.reads, [name, args]);
  }

  async ask<Op extends Request["op"]>(request: Request & { op: Op }): Promise<Replies[Op]> {
    return decode(await this.thread.call(encode(request)));
  }

  open(options: StoreOptions): Promise<Replies["open"]> {
    this.options = options;
    return this.ask({ op: "open", now: Math.floor(this.context.io.clock.steady()), options });
  }

  /** Finishes what has gathered, and refuses anything later. */
  async close(): Promise<void> {
    this.closed = true;
    await this.working;
    await this.ask({ op: "close" }).catch(() => {});
    this.thread.stop();
  }

  private enqueue<Calls, Result>(queue: Waiting<Calls>[], call: Call<Calls>): Promise<Result> {
    if (this.closed || this.damaged) return Promise.reject(new StoreError("the store is closed"));
    this.working ??= this.work();
    return new Promise((resolve, reject) => queue.push({ call, resolve, reject }));
  }

  private async work(): Promise<void> {
    do {
      // Let the sockets that are ready add their writes first.
      await nextTurn(this.context.io.clock);
      await this.runGroup(this.writes.splice(0), this.reads.splice(0));
    } while (this.writes.length + this.reads.length > 0);
    this.working = undefined;
  }

  private async runGroup(writes: Waiting<EngineWrites>[], reads: Waiting<EngineReads>[]): Promise<void> {
    const { log, warnings } = this.context;
    const reply = await this.send(writes, reads);

    if (reply.writes.failure) {
      const error = this.report(reply.writes.failure);
      this.failing = true;
      for (const { reject } of writes) reject(error);
    } else {
      const { result, keptLocal } = reply.writes.result;
      for (const [index, { resolve }] of writes.entries()) resolve(result[index] as never);
      if (keptLocal > 0) warnings.add("kept local jobs from a master whose outbox is nearly full", {}, keptLocal);
      if (this.failing && writes.some(({ call }) => call[0] !== "prune")) {
        this.failing = false;
        log.warn("the store can be written again");
      }
    }
    for (const [index, { resolve, reject }] of reads.entries()) {
      const attempt = reply.reads[index] as Attempt<never>;
      if (attempt.failure) reject(this.report(attempt.failure));
      else resolve(attempt.result);
    }
  }

  private async send(writes: Waiting<EngineWrites>[], reads: Waiting<EngineReads>[]): Promise<Replies["group"]> {
    const failAll = (failure: Failure) => ({ writes: { failure }, reads: reads.map(() => ({ failure })) });
    try {
      const reopened = this.threadLost && this.options ? await this.open(this.options) : undefined;
      if (reopened?.failure) return failAll(reopened.failure);
      this.threadLost = false;
      return await this.ask({
        op: "group",
        now: Math.floor(this.context.io.clock.steady()),
        writes: writes.map(({ call }) => call),
        reads: reads.map(({ call }) => call),
      });
    } catch (error) {
      this.threadLost = true;
      return failAll({ message: messageOf(error), damaged: false });
    }
  }

  private report({ message, damaged }: Failure): StoreError {
    this.context.warnings.add("the store is failing, so nothing is acknowledged until it recovers", { cause: message });
    if (damaged) {
      this.damaged = true;
      this.damage.resolve();
    }
    return new StoreError(`the store is failing: ${message}`);
  }
}
