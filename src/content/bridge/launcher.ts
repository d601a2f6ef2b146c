/** Starts workers, and ends them with the daemon. */
import { join } from "node:path";
import { textsWithIncludes } from "../../config/includes.ts";
import type { Context } from "../../flow/context.ts";
import type { Child, ChildEvents, KeptChild } from "../../io/io.ts";
import { messageOf } from "../../observe/message.ts";
import { BridgeError, BridgeStopped } from "./errors.ts";
import { SaltLog } from "./salt-log.ts";
import { Worker } from "./worker.ts";

const SCRIPT = join(import.meta.dir, "../../../salt/bridge/main.py");
/** The files of salt/bridge/ can be replaced under a running daemon, and then refuse a version that is not theirs. */
const PROTOCOL_VERSION = 1;

export interface SaltOptions {
  /** Whose config the file is. */
  role?: "master" | "minion";
  /** Salt's settings, laid over those in the files. Python then also leaves no bytecode behind. */
  overrides?: Record<string, unknown>;
}

export class Launcher {
  private readonly argv: string[];
  /** As it was at the start. It holds secrets, so it is no argument of the process. */
  private readonly config: Buffer;
  private readonly log: SaltLog;
  private readonly workers = new Set<Worker>();
  private closed = false;

  constructor(
    private readonly context: Context,
    python: string[],
    file: string,
    { role = "master", overrides }: SaltOptions,
  ) {
    const verbose = ["debug", "trace"].includes(context.log.level ?? "");
    const brief = { version: PROTOCOL_VERSION, role, file, overrides, verbose, bytes_max: this.replyBytesMax };
    this.argv = [...python, ...(overrides ? ["-B"] : []), SCRIPT, JSON.stringify(brief)];
    this.config = Buffer.from(JSON.stringify(Object.fromEntries(textsWithIncludes(file))));
    this.log = new SaltLog(context);
    context.life.whenStopped(() => {
      this.closed = true;
      return Promise.all([...this.workers].map((worker) => worker.end(new BridgeStopped())));
    });
  }

  start(): Worker {
    if (this.closed) throw new BridgeStopped();
    try {
      const worker = this.watch((events) => this.context.io.children.spawn(this.argv, events));
      worker.tell("config", this.config);
      return worker;
    } catch (error) {
      throw new BridgeError(`could not start Salt's worker: ${messageOf(error)}`);
    }
  }

  adopt(kept: KeptChild): Worker {
    return this.watch((events) => this.context.io.children.adopt(kept, events));
  }

  /** Leaves it running for the next program. */
  spare(worker: Worker): void {
    this.workers.delete(worker);
  }

  private get replyBytesMax(): number {
    return this.context.budget.messageBytesMax;
  }

  private watch(start: (events: ChildEvents) => Child): Worker {
    const worker = new Worker(this.context.io.clock, this.replyBytesMax, this.log.reader(), start);
    this.workers.add(worker);
    void worker.ended.then(() => this.workers.delete(worker));
    return worker;
  }
}
