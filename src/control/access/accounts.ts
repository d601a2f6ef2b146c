/** The host's Unix users. `getent` knows those from a directory service too, and a slow one stalls nothing here. */
import type { Context } from "../../flow/context.ts";
import { Gate } from "../../flow/gate.ts";

const OUTPUT_BYTES_MAX = 16 * 1024 * 1024;
const LOOKUP_MS_MAX = 20_000;
const NOT_FOUND = 2;

export interface Account {
  name: string;
  uid: number;
}

export class Accounts {
  private readonly gate = new Gate(4);

  constructor(private readonly context: Context) {}

  async withUid(uid: number): Promise<Account | undefined> {
    return (await this.getent('-- "$WHO"', String(uid)))[0];
  }

  async named(name: string): Promise<Account | undefined> {
    return (await this.getent('-- "$WHO"', name)).find((account) => account.name === name);
  }

  /** A directory service may leave its users out. */
  all(): Promise<Account[]> {
    return this.getent("", "");
  }

  private getent(operand: string, who: string): Promise<Account[]> {
    const { io, life } = this.context;
    return this.gate.run(async () => {
      const late = new AbortController();
      const { status, output } = await io.processes
        .shell({
          shell: "/bin/sh",
          command: `getent passwd ${operand}`,
          cwd: "/",
          env: { WHO: who },
          outputBytesMax: OUTPUT_BYTES_MAX,
          signal: AbortSignal.any([late.signal, life.stopped]),
        })
        .finally(io.clock.after(LOOKUP_MS_MAX, () => late.abort()));
      if (status !== 0 && status !== NOT_FOUND) throw new Error(`getent passwd ended with status ${status}`);
      const lines = output.toString().matchAll(/^([^:\n]+):[^:\n]*:(\d+):/gm);
      return Array.from(lines, ([, name = "", uid]) => ({ name, uid: Number(uid) }));
    });
  }
}
