/** What a restart in place needs of Bun's sockets, and its types do not promise. */
import { describe, expect, test } from "bun:test";
import { existsSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Address, Pipe } from "../../src/io/io.ts";
import { duplicate } from "../../src/io/libc.ts";
import { descriptors, network } from "../../src/io/network.ts";
import { freePort, LOOPBACK } from "../support/ports.ts";
import { RawSocket } from "../support/raw-socket.ts";
import { scratchFolder } from "../support/scratch.ts";
import { until } from "../support/until.ts";

const O_CLOEXEC = 0o2000000;
const flagsOf = (fd: number): number =>
  Number.parseInt(/flags:\s*(\d+)/.exec(readFileSync(`/proc/self/fdinfo/${fd}`, "utf8"))?.[1] ?? "", 8);

const connect = (address: Address) => network.connect(address, (pipe) => new RawSocket(pipe));

async function adopt(descriptor: number): Promise<RawSocket> {
  const { promise, resolve } = Promise.withResolvers<RawSocket>();
  await descriptors.adopt(descriptor, (pipe) => {
    const socket = new RawSocket(pipe);
    resolve(socket);
    return socket;
  });
  return promise;
}

const PLACES: Record<string, () => Address> = {
  TCP: () => ({ host: LOOPBACK, port: freePort() }),
  Unix: () => ({ path: join(scratchFolder(), "socket") }),
};

for (const [name, newAddress] of Object.entries(PLACES)) {
  describe(`a released ${name} socket`, () => {
    async function released() {
      const address = newAddress();
      const accepted = Promise.withResolvers<RawSocket>();
      const listener = network.listen(address, (pipe) => {
        const socket = new RawSocket(pipe);
        accepted.resolve(socket);
        return socket;
      });
      const [client, server] = await Promise.all([connect(address), accepted.promise]);
      listener.close();
      return { client, server, descriptor: descriptors.release(server.pipe) as number };
    }

    test("stays open, is hidden from children, and goes on once adopted", async () => {
      const { client, server, descriptor } = await released();
      expect(flagsOf(descriptor) & O_CLOEXEC).toBe(O_CLOEXEC);
      client.send(Buffer.from("early"));
      using adopted = await adopt(descriptor);
      adopted.send(Buffer.from("late"));
      await until("both", () => String(adopted.received) === "early" && String(client.received) === "late");
      expect([client.open, server.open, server.received.length]).toEqual([true, true, 0]);
      expect(adopted.pipe.remote).toBe(server.pipe.remote);
    });

    test("keeps what its peer said before closing", async () => {
      const { client, descriptor } = await released();
      client.send(Buffer.from("last words"));
      client.pipe.close();
      const adopted = await adopt(descriptor);
      await adopted.untilClosed();
      expect(String(adopted.received)).toBe("last words");
    });
  });
}

test("a kept port leaves connects waiting for its next listener", async () => {
  const address = { host: LOOPBACK, port: freePort() };
  const takers: string[] = [];
  const takeAs = (name: string) => (pipe: Pipe) => {
    takers.push(name);
    return new RawSocket(pipe);
  };
  const descriptor = descriptors.keep(network.listen(address, takeAs("old"))) as number;
  using _client = await connect(address);
  const listener = descriptors.listen(descriptor, address, takeAs("new"));
  await until("the connection", () => takers.length > 0);
  listener.close();
  expect(takers).toEqual(["new"]);
});

test("a kept Unix socket keeps its file, takes a new mode, and is removed by its last listener", () => {
  const path = join(scratchFolder(), "socket");
  const old = network.listen({ path }, (pipe) => new RawSocket(pipe));
  const { ino } = statSync(path);
  const descriptor = duplicate(descriptors.keep(old) as number) as number;
  const listener = descriptors.listen(descriptor, { path, mode: 0o660 }, (pipe) => new RawSocket(pipe));
  expect([statSync(path).ino, statSync(path).mode & 0o777]).toEqual([ino, 0o660]);
  listener.close();
  expect(existsSync(path)).toBe(false);
  old.close();
});
