import { superviseGroup } from "../support/process-group.ts";

/** Another implementation, in a child process. It answers each line `[name, ...args]` with `{value}` or `{error}`. */
export class Reference {
  private readonly child;
  private readonly waiting: PromiseWithResolvers<unknown>[] = [];

  constructor(argv: string[]) {
    this.child = Bun.spawn(argv, { stdio: ["pipe", "pipe", "inherit"], detached: true });
    void superviseGroup(this.child);
    void this.read();
  }

  /** Buffers travel as `{hex}`, in both directions. */
  call<Value>(name: string, ...args: unknown[]): Promise<Value> {
    const call = Promise.withResolvers<unknown>();
    this.waiting.push(call);
    this.child.stdin.write(`${JSON.stringify([name, ...args], buffersToHex)}\n`);
    this.child.stdin.flush();
    return call.promise as Promise<Value>;
  }

  async stop(): Promise<void> {
    this.child.kill();
    await this.child.exited;
  }

  private async read(): Promise<void> {
    let unread = "";
    for await (const text of this.child.stdout.pipeThrough(new TextDecoderStream())) {
      const lines = (unread + text).split("\n");
      unread = lines.pop() ?? "";
      for (const line of lines) {
        const answer = JSON.parse(line, (_key, value) =>
          value?.hex === undefined ? value : Buffer.from(value.hex, "hex"),
        );
        const call = this.waiting.shift();
        if (answer.error) call?.reject(new Error(answer.error));
        else call?.resolve(answer.value);
      }
    }
    for (const call of this.waiting.splice(0)) call.reject(new Error("the reference process ended"));
  }
}

function buffersToHex(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key];
  return Buffer.isBuffer(original) ? { hex: original.toString("hex") } : value;
}
