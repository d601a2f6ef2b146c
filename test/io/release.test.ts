import { expect, test } from "bun:test";
import type { Pipe, PipeEvents } from "../../src/io/io.ts";
import { descriptors, network } from "../../src/io/network.ts";
import { freePort, LOOPBACK } from "../support/ports.ts";
import { until } from "../support/until.ts";

class End implements PipeEvents {
  pipe: Pipe | undefined;
  bytes = 0;
  gone = false;

  attach = (pipe: Pipe): this => Object.assign(this, { pipe });
  data(chunk: Buffer): void {
    this.bytes += chunk.length;
  }
  drain(): void {}
  closed(): void {
    this.gone = true;
  }
}

test("a socket that is released with bytes waiting in both directions goes on in both", async () => {
  const address = { host: LOOPBACK, port: freePort() };
  const [old, next, peer] = [new End(), new End(), new End()];
  const listener = network.listen(address, old.attach);
  await network.connect(address, peer.attach);
  const pipe = await until("the connection", () => old.pipe);
  peer.pipe?.write(Buffer.alloc(1000));
  const written = pipe.write(Buffer.alloc(8e6));
  await descriptors.adopt(descriptors.release(pipe) as number, next.attach);

  await until("what was written", () => peer.gone || (peer.bytes === written && next.bytes === 1000));
  expect(next.pipe?.write(Buffer.alloc(10))).toBe(10);
  next.pipe?.close();
  await until("the close", () => peer.gone);
  expect(peer.bytes).toBe(written + 10);
  listener.close();
});
