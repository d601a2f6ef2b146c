import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Subprocess } from "bun";
import type { Call, Procedures, Reply } from "./child.ts";

type Result<Name extends keyof Procedures> = Awaited<ReturnType<Procedures[Name]>>;

const NICENESS_MAX = 19;
/** Linux lets users other than root change one session in this time. */
const SESSION_CHANGE_MS = 100;

/** Where Linux shares the processor out by session first, a process's own niceness counts only within its session. */
function lowerSession(pid: number, niceness: number): void {
  const path = `/proc/${pid}/autogroup`;
  while (existsSync(path)) {
    try {
      writeFileSync(path, String(Math.min(niceness, NICENESS_MAX)));
      return;
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code !== "EAGAIN") throw error;
      Bun.sleepSync(SESSION_CHANGE_MS);
    }
  }
}

/** The parent's end of one child. */
export class SwarmProcess {
  /** How many it holds, or is signing in. */
  minions = 0;
  private readonly child: Subprocess;
  private readonly calls = new Map<number, PromiseWithResolvers<unknown>>();
  private serial = 0;
  private ending: Error | undefined;

  constructor(niceness: number) {
    const argv = ["nice", "-n", String(niceness), process.execPath, join(import.meta.dir, "child.ts")];
    this.child = Bun.spawn(argv, {
      stdio: ["ignore", "inherit", "inherit"],
      ipc: (reply) => this.settle(reply),
      detached: true,
    });
    if (niceness > 0) lowerSession(this.pid, niceness);
    void this.child.exited.then((code) => {
      this.ending = new Error(`Swarm process ${this.pid} ended with ${this.child.signalCode ?? code}`);
      for (const call of this.calls.values()) call.reject(this.ending);
    });
  }

  get pid(): number {
    return this.child.pid;
  }

  async call<Name extends keyof Procedures>(name: Name, ...args: Parameters<Procedures[Name]>): Promise<Result<Name>> {
    if (this.ending) throw this.ending;
    const serial = this.serial++;
    this.child.send({ serial, name, args } satisfies Call);
    return (await this.calls.getOrInsert(serial, Promise.withResolvers()).promise) as Result<Name>;
  }

  async end(): Promise<void> {
    this.child.kill("SIGKILL");
    await this.child.exited;
  }

  private settle(reply: Reply): void {
    const call = this.calls.get(reply.serial);
    this.calls.delete(reply.serial);
    if ("error" in reply) call?.reject(new Error(reply.error));
    else call?.resolve(reply.value);
  }
}
