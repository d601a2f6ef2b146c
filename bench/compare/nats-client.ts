import type { Pipe } from "../../src/io/io.ts";
import { network } from "../../src/io/network.ts";
import { LOOPBACK } from "../../test/support/ports.ts";

const END = "\r\n";

/** As much of NATS's text protocol as one subscription needs. Payloads are small, and ASCII. */
export class NatsClient {
  private pipe: Pipe | undefined;
  private unread = "";
  private readonly subscribed = Promise.withResolvers<void>();

  private constructor(private readonly receive: (client: NatsClient, replyTo: string) => void) {}

  static async subscribe(port: number, subject: string, receive: NatsClient["receive"]): Promise<NatsClient> {
    const client = new NatsClient(receive);
    await network.connect({ host: LOOPBACK, port }, (pipe) => {
      client.pipe = pipe;
      const closed = () => client.subscribed.reject(new Error("nats-server closed a connection"));
      return { data: (chunk) => client.read(chunk), drain() {}, closed };
    });
    client.write(`CONNECT {"verbose":false}${END}SUB ${subject} 1${END}PING`);
    await client.subscribed.promise;
    return client;
  }

  publish(subject: string, payload: string, replyTo?: string): void {
    this.write(`PUB ${subject} ${replyTo ? `${replyTo} ` : ""}${payload.length}${END}${payload}`);
  }

  [Symbol.dispose](): void {
    this.pipe?.close();
  }

  private write(text: string): void {
    this.pipe?.write(Buffer.from(text + END, "latin1"));
  }

  private read(chunk: Buffer): void {
    const lines = (this.unread + chunk.toString("latin1")).split(END);
    this.unread = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("MSG ")) this.receive(this, line.split(" ")[3] ?? "");
      else if (line === "PING") this.write("PONG");
      else if (line === "PONG") this.subscribed.resolve();
    }
  }
}
