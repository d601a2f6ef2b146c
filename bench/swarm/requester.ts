import { randomUUID } from "node:crypto";
import { requestRoute } from "../../src/wire/transport.ts";
import { Channel, type Endpoint } from "./channel.ts";

/** Asks a master's request port one thing at a time, connecting when it needs to. */
export class Requester {
  private channel: Channel | undefined;
  private settle: ((reply: Buffer | undefined) => void) | undefined;

  constructor(private readonly endpoint: Endpoint) {}

  /** Undefined means no reply in time. Like a ZeroMQ REQ socket, this waits that out even if the connection closes. */
  ask(envelope: Buffer, timeoutMs: number): Promise<Buffer | undefined> {
    if (!this.channel?.isOpen) this.channel = new Channel(this.endpoint, "REQ", ({ body }) => this.settle?.(body));
    this.channel.send(requestRoute(this.endpoint.transport, randomUUID()), envelope);
    return new Promise((resolve) => {
      const timer = setTimeout(() => this.close(), timeoutMs);
      this.settle = (reply) => {
        clearTimeout(timer);
        this.settle = undefined;
        resolve(reply);
      };
    });
  }

  /** Gives up as soon as the connection closes. */
  askUnlessClosed(envelope: Buffer, timeoutMs: number): Promise<Buffer | undefined> {
    const reply = this.ask(envelope, timeoutMs);
    const { channel, settle } = this;
    void channel?.ended.then(() => settle === this.settle && this.close());
    return reply;
  }

  close(): void {
    this.channel?.close();
    this.settle?.(undefined);
  }
}
