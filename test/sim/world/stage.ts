import type { Address, Io, Pipe, PipeEvents } from "../../../src/io/io.ts";

/** What a contract needs of a world, real or fake. */
export interface Stage {
  server: Io;
  client: Io;
  /** An empty folder on the server. */
  folder: string;
  /** A free port on the server. */
  tcpAddress(): Address;
  until<Value>(what: string, condition: () => Value | false | 0 | "" | null | undefined): Promise<Value>;
  finish<Result>(work: Promise<Result>): Promise<Result>;
}

/** Records what happens at one end of a pipe. */
export class End implements PipeEvents {
  readonly chunks: Buffer[] = [];
  bytes = 0;
  closes = 0;
  drain = (): void => {};

  constructor(readonly pipe: Pipe) {}

  get text(): string {
    return Buffer.concat(this.chunks).toString();
  }

  data(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.bytes += chunk.length;
  }

  closed(): void {
    this.closes++;
  }

  say(text: string): number {
    return this.pipe.write(Buffer.from(text));
  }

  /** Writes all of `bytes`, going on at each drain. Returns how many the first write took. */
  pour(bytes: Buffer): number {
    let sent = 0;
    this.drain = () => {
      sent += this.pipe.write(bytes.subarray(sent));
    };
    this.drain();
    return sent;
  }
}

export async function connectPair(stage: Pick<Stage, "until" | "finish">, from: Io, to: Io, address: Address) {
  let accepted: End | undefined;
  const listener = to.network.listen(address, (pipe) => {
    accepted = new End(pipe);
    return accepted;
  });
  const client = await stage.finish(from.network.connect(address, (pipe) => new End(pipe)));
  return { server: await stage.until("the accept", () => accepted), client, listener };
}
