/** One production daemon on its machine, under something like systemd. */
import { RESTART_VERSION, restartSocket } from "../../src/control/restart/protocol.ts";
import type { Io, Pipe, PipeEvents } from "../../src/io/io.ts";
import { messageOf } from "../../src/observe/message.ts";
import { type Role, runDaemon } from "../../src/roles/daemon.ts";
import { withLength } from "../../src/wire/frames.ts";
import { pack } from "../../src/wire/msgpack.ts";
import type { Evidence } from "./evidence.ts";
import { type Ending, Lifetime } from "./lifetime.ts";
import { Programs, ROLE } from "./programs.ts";
import { Resources } from "./resources.ts";
import type { Machine, Process } from "./world/machine.ts";
import type { World } from "./world/world.ts";

const RESTART_MS = 1000;
/** A drain takes up to 5 s. */
const STOP_MS_MAX = 8000;
const DISK_ERROR = /ENOSPC|no space left|disk is full|disk I\/O error/;

export interface DaemonHooks {
  /** May wrap what the daemon is given. */
  starting(daemon: Daemon, lifetime: Lifetime, io: Io): Io;
  /** The disk is still as the daemon left it. */
  ending(daemon: Daemon): void;
  /** The machine is up, and has none of the operator's tools running. */
  booted(daemon: Daemon): void;
}

export class Daemon {
  readonly lifetimes: Lifetime[] = [];
  readonly machine: Machine;
  /** Each is called whenever the daemon turns to its store. */
  readonly diskWatchers = new Set<() => void>();
  /** The process of the operator's tools. Only a power cut ends it. */
  tools: Process;
  private wanted = false;
  private terminate = (): void => {};

  constructor(
    readonly name: string,
    readonly role: Role,
    private readonly world: World,
    private readonly evidence: Evidence,
    private readonly hooks: DaemonHooks,
  ) {
    this.machine = world.machine(name);
    this.tools = this.machine.start("tools");
  }

  get running(): Lifetime | undefined {
    const last = this.lifetimes.at(-1);
    return last?.ended ? undefined : last;
  }

  /** No run fills any other. */
  get hasSmallStore(): boolean {
    return this.role.brine.store_limit <= 1024 * 1024;
  }

  /** If it is stopping, it starts again once it has. */
  start(): void {
    this.wanted = true;
    if (this.running) return;
    const rebooted = !this.tools.alive;
    if (rebooted) this.tools = this.machine.start("tools");
    if (rebooted || this.lifetimes.length === 0) this.hooks.booted(this);
    void this.run();
  }

  stop(): void {
    this.wanted = false;
    this.terminate();
  }

  /** As `brine restart` asks. Nothing happens if the daemon is not there to hear. */
  restartInPlace(): void {
    const ask = (pipe: Pipe): PipeEvents => {
      pipe.write(withLength(pack({ version: RESTART_VERSION })));
      return { data: () => pipe.close(), drain() {}, closed() {} };
    };
    this.tools.io.network.connect({ path: restartSocket(this.role.brine.store, ROLE) }, ask).catch(() => {});
  }

  kill(): void {
    this.wanted = false;
    this.end("crash");
  }

  powerCut(): void {
    this.wanted = false;
    this.end("crash", () => {});
    this.machine.powerCut();
  }

  /** Over all its processes. */
  counted(...messages: string[]): number {
    const counts = this.lifetimes.flatMap((lifetime) => messages.map((message) => lifetime.counted(message)));
    return counts.reduce((sum, count) => sum + count, 0);
  }

  private async run(): Promise<void> {
    const { world, evidence } = this;
    const process = this.machine.start();
    const lifetime = new Lifetime(process, world);
    const resources = new Resources(process.io);
    const stop = Promise.withResolvers<void>();
    this.lifetimes.push(lifetime);
    this.terminate = () => {
      process.log.info("SIGTERM");
      process.io.clock.soon(stop.resolve);
      this.expectEnd(lifetime, world.nowMs);
    };
    const startStoreThread = () => {
      const thread = process.startStoreThread();
      const release = resources.hold("the store's thread");
      return {
        call: (request: Uint8Array) => {
          for (const tell of this.diskWatchers) tell();
          return thread.call(request);
        },
        stop() {
          release();
          thread.stop();
        },
      };
    };
    const programs = new Programs(resources.io, world.prng.fork());
    const runProgram = () => {
      const io = this.hooks.starting(this, lifetime, programs.nextIo());
      return runDaemon(
        { io, log: lifetime.log, startStoreThread, restarts: programs.restarts() },
        this.role,
        stop.promise,
      );
    };

    let how: Ending = "stop";
    try {
      for (let departure = await runProgram(); departure; departure = await runProgram()) {
        evidence.count("path: a restart in place");
        await programs.replace(departure.estate());
      }
      evidence.count("path: a clean stop");
      const left = resources.list();
      if (left.length > 0) evidence.breach("stopping", `${this.name} stopped, and left ${left.join(", ")}`);
    } catch (error) {
      how = "crash";
      process.log.info({ cause: messageOf(error) }, "exited");
      if (DISK_ERROR.test(messageOf(error))) evidence.count("path: a start that failed on a bad disk");
      else evidence.breach("sound", `${this.name} exited: ${(error as Error).stack}`);
    }
    if (lifetime.ended) return;
    this.end(how);
    if (this.wanted) world.after(how === "stop" ? 0 : RESTART_MS, () => this.wanted && this.start());
  }

  private expectEnd(lifetime: Lifetime, sinceMs: number): void {
    if (lifetime.ended) return;
    if (lifetime.ranMsSince(sinceMs) < STOP_MS_MAX) this.world.after(1000, () => this.expectEnd(lifetime, sinceMs));
    else this.evidence.breach("stopping", `${this.name} still runs ${STOP_MS_MAX} ms after SIGTERM`);
  }

  private end(how: Ending, kill = (process: Process) => process.kill()): void {
    const { running } = this;
    if (!running) return;
    this.hooks.ending(this);
    running.ended = { how, atMs: this.world.nowMs };
    kill(running.process);
  }
}
