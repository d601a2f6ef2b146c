import type { Io } from "../../../src/io/io.ts";
import type { Log } from "../../../src/observe/log.ts";
import type { StoreThread } from "../../../src/store/sqlite/calls.ts";
import { DatabaseFile } from "./database-file.ts";
import { Disk, type Inode } from "./disk.ts";
import { codedError } from "./errors.ts";
import { absolute, fakeFiles } from "./files.ts";
import type { Host } from "./host.ts";
import { Life } from "./life.ts";
import { fakeProcesses, NO_CHILDREN } from "./processes.ts";
import { fakeRsa } from "./rsa.ts";
import { fakeStoreThread } from "./store-thread.ts";
import type { World } from "./world.ts";

/** The wall time at which every world begins. */
const EPOCH_MS = Date.UTC(2026, 0, 1);

/** What production code is given, and the means to stop it. */
export interface Process {
  readonly io: Io;
  readonly log: Log;
  readonly pid: number;
  readonly alive: boolean;
  startStoreThread(): StoreThread;
  kill(): void;
  freeze(): void;
  thaw(): void;
}

export class Machine implements Host {
  powered = true;
  readonly disk: Disk;
  /** This many of the next store commits succeed, but report failure. */
  commitsToMisreport = 0;
  private wallOffsetMs = 0;
  private lastPid = 100;
  private readonly lives = new Set<Life>();
  /** By file, so that a store that is moved aside takes its content along. */
  private readonly databases = new Map<Inode, DatabaseFile>();

  constructor(
    readonly name: string,
    private readonly world: World,
  ) {
    this.disk = new Disk(world.scheduler, this.wallMs);
  }

  readonly wallMs = (): number => EPOCH_MS + this.wallOffsetMs + this.world.scheduler.nowMs;

  /** Starts a process, after booting the machine if it is off. `role` tells its log lines from its neighbours'. */
  start(role?: string): Process {
    const { world } = this;
    const { conditions, journal } = world;
    const source = role ? `${this.name}/${role}` : this.name;
    if (!this.powered) this.boot();
    const life = new Life(++this.lastPid, world.scheduler, world.prng.fork());
    this.lives.add(life);
    life.atEnd.add(() => this.lives.delete(life));
    const noted = (message: string, act: () => void) => () => {
      if (life.alive) journal.add(source, "info", message);
      act();
    };
    return {
      io: {
        clock: life.clock(this.wallMs),
        files: fakeFiles(life, this.disk, conditions),
        network: world.network.networkFor(this, life),
        processes: fakeProcesses(life, conditions, (command) => world.onShell(this, command) ?? undefined),
        children: NO_CHILDREN,
        random: life.prng.fork(),
        rsa: fakeRsa(life, conditions, () => world.newKey()),
      },
      log: journal.logFor(source, () => life.alive),
      pid: life.pid,
      get alive() {
        return life.alive;
      },
      startStoreThread: () => fakeStoreThread(life, conditions, (path) => this.database(path).open()),
      kill: noted("killed", () => life.end("kill")),
      freeze: noted("frozen", () => life.freeze()),
      thaw: noted("thawed", () => life.thaw()),
    };
  }

  /** Kills every process. The machine stays up, so peers hear of it. */
  kill(): void {
    this.note("all processes killed");
    for (const life of this.lives) life.end("kill");
  }

  /** Peers hear nothing. The machine stays off until `boot` or `start`. */
  powerCut(): void {
    this.note("power cut");
    this.powered = false;
    for (const life of this.lives) life.end("power-cut");
    this.world.network.losePower(this);
    this.disk.losePower();
    for (const database of this.databases.values()) database.losePower();
  }

  boot(): void {
    this.note("booted");
    this.powered = true;
  }

  freeze(): void {
    this.note("all processes frozen");
    for (const life of this.lives) life.freeze();
  }

  thaw(): void {
    this.note("all processes thawed");
    for (const life of this.lives) life.thaw();
  }

  jumpClock(ms: number): void {
    this.note(`the wall clock jumps by ${ms} ms`);
    this.wallOffsetMs += ms;
  }

  /** The SQLite database in a file that exists. */
  database(path: string): DatabaseFile {
    const { disk } = this;
    const inode = disk.find(absolute(path));
    if (!inode) throw codedError("SQLITE_CANTOPEN", `there is no ${path} on ${this.name}`);
    const faults = {
      get full() {
        return disk.full;
      },
      misreports: () => this.commitsToMisreport > 0 && this.commitsToMisreport-- > 0,
    };
    return this.databases.getOrInsertComputed(inode, () => new DatabaseFile(this.world.scheduler, faults));
  }

  private note(message: string): void {
    this.world.journal.add(this.name, "info", message);
  }
}
