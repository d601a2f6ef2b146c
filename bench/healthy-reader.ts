/** A bus reader on a thread of its own. On the swarm's thread it would be slowed by the load that it should follow. */
import { isMainThread, parentPort, Worker, workerData } from "node:worker_threads";
import { Fields } from "../src/wire/fields.ts";
import { BusWatch } from "./bus.ts";

export interface Tally {
  returns: number;
  duplicates: number;
  events: number;
  /** Plain events that the master said it had dropped for this reader. */
  toldDropped: number;
}

interface Setup {
  path: string;
  /** Only events whose tags start with this are counted. */
  tag?: string;
}

interface Wait {
  jid: string;
  count: number;
  timeoutMs: number;
}

export class HealthyReader {
  tally: Tally = { returns: 0, duplicates: 0, events: 0, toldDropped: 0 };
  private readonly waits = new Map<string, () => void>();

  private constructor(private readonly worker: Worker) {
    worker.on("message", ({ jid, tally }: { jid: string; tally: Tally }) => {
      this.tally = tally;
      this.waits.get(jid)?.();
      this.waits.delete(jid);
    });
  }

  static async connect(setup: Setup): Promise<HealthyReader> {
    const worker = new Worker(import.meta.path, { workerData: setup });
    await new Promise((resolve, reject) => worker.once("message", resolve).once("error", reject));
    return new HealthyReader(worker);
  }

  /** Resolves once the job's returns have been read or the time is up. `tally` is then up to date. */
  follow(wait: Wait): Promise<void> {
    this.worker.postMessage(wait);
    return new Promise((resolve) => this.waits.set(wait.jid, resolve));
  }

  async latestTally(): Promise<Tally> {
    await this.follow({ jid: "", count: 0, timeoutMs: 0 });
    return this.tally;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.worker.terminate();
  }
}

async function read({ path, tag = "" }: Setup): Promise<void> {
  const bus = new BusWatch(path);
  const plain = { events: 0, toldDropped: 0 };
  bus.onOtherEvent = (event) => {
    if (event.tag.startsWith(tag)) plain.events++;
    if (event.tag !== "brine/events/dropped") return;
    plain.toldDropped += new Fields(event.data, "a notice").number("events") ?? 0;
  };
  await bus.connect();
  parentPort?.on("message", async ({ jid, count, timeoutMs }: Wait) => {
    await bus.answered(jid, count, timeoutMs);
    parentPort?.postMessage({ jid, tally: { ...plain, returns: bus.returns, duplicates: bus.duplicates } });
  });
  parentPort?.postMessage("connected");
}

if (!isMainThread) await read(workerData);
