import { dlopen, ptr } from "bun:ffi";
import { afterEach, describe, expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Address, Listener, Pipe, PipeEvents } from "../../src/io/io.ts";
import { peerOf } from "../../src/io/libc.ts";
import { network } from "../../src/io/network.ts";
import { run, succeeded } from "../support/command.ts";
import { freePort, LOOPBACK } from "../support/ports.ts";
import { scratchFolder } from "../support/scratch.ts";
import { until } from "../support/until.ts";

class End implements PipeEvents {
  readonly chunks: Buffer[] = [];
  bytes = 0;
  drains = 0;
  closes = 0;
  onDrain = (): void => {};

  constructor(readonly pipe: Pipe) {
    open.push(pipe);
  }
  data(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.bytes += chunk.length;
  }
  drain(): void {
    this.drains++;
    this.onDrain();
  }
  closed(): void {
    this.closes++;
  }
}

const open: (Listener | Pipe)[] = [];
afterEach(() => {
  for (const each of open.splice(0)) each.close();
});

const tcp = () => ({ host: LOOPBACK, port: freePort() });
const unix = () => ({ path: join(scratchFolder(), "test.ipc") });

function listen(address: Address, accept = (pipe: Pipe) => new End(pipe)): Listener {
  const listener = network.listen(address, accept);
  open.push(listener);
  return listener;
}

async function pair(address: Address): Promise<{ server: End; client: End; listener: Listener }> {
  const accepted = Promise.withResolvers<End>();
  const listener = listen(address, (pipe) => {
    const end = new End(pipe);
    accepted.resolve(end);
    return end;
  });
  const client = await network.connect(address, (pipe) => new End(pipe));
  return { server: await accepted.promise, client, listener };
}

describe.each([
  ["TCP", tcp],
  ["Unix", unix],
])("a %s pipe", (_name, address) => {
  test("takes part of a write, keeps none of the rest, and asks for more on drain", async () => {
    const { server, client } = await pair(address());
    const stream = randomBytes(32 << 20);
    client.pipe.pause();
    let sent = server.pipe.write(stream);
    expect(sent).toBeGreaterThan(0);
    // Without the cap on an accepted socket's send buffer, the kernel takes megabytes.
    expect(sent).toBeLessThan(2 << 20);
    server.onDrain = () => {
      sent += server.pipe.write(stream.subarray(sent));
    };
    client.pipe.resume();
    await until("the whole stream", () => client.bytes >= stream.length);
    // The chunks were kept without a copy, so this also shows that their memory is not reused.
    expect(Buffer.concat(client.chunks).equals(stream)).toBe(true);
  });

  test("delivers nothing while paused, and all of it afterwards", async () => {
    const { server, client } = await pair(address());
    server.pipe.pause();
    client.pipe.write(Buffer.from("held"));
    server.pipe.write(Buffer.from("later"));
    await until("bytes that were sent later", () => client.bytes > 0);
    expect(server.chunks).toEqual([]);
    server.pipe.resume();
    expect(await until("the held bytes", () => server.chunks[0])).toEqual(Buffer.from("held"));
  });

  test("delivers what was written before a close, tells each end once, and then takes nothing", async () => {
    const { server, client } = await pair(address());
    server.pipe.write(Buffer.from("last words"));
    server.pipe.close();
    await until("both ends to close", () => client.closes && server.closes);
    server.pipe.close();
    expect(client.chunks).toEqual([Buffer.from("last words")]);
    expect([server.closes, client.closes]).toEqual([1, 1]);
    expect([server.pipe.write(Buffer.of(1)), client.pipe.write(Buffer.of(1))]).toEqual([0, 0]);
  });

  test("outlives its listener, which takes no one new", async () => {
    const at = address();
    const { server, client, listener } = await pair(at);
    listener.close();
    await expect(network.connect(at, (pipe) => new End(pipe))).rejects.toThrow();
    client.pipe.write(Buffer.from("still here"));
    expect(await until("the bytes", () => server.chunks[0])).toEqual(Buffer.from("still here"));
  });

  test("is closed when its handler throws", async () => {
    const { server, client } = await pair(address());
    server.data = () => {
      throw new Error("a fault in a handler");
    };
    client.pipe.write(Buffer.of(1));
    await until("both ends to close", () => client.closes && server.closes);
  });
});

test("a port in use is refused, and a TCP pipe names its peer", async () => {
  const address = tcp();
  const { client } = await pair(address);
  expect(() => listen(address)).toThrow(expect.objectContaining({ code: "EADDRINUSE" }));
  expect(client.pipe.remote).toBe(`${LOOPBACK}:${address.port}`);
});

test("a Unix socket replaces a stale file, is owner-only, and goes with its listener", () => {
  const { path } = unix();
  writeFileSync(path, "stale");
  const listener = listen({ path });
  expect([statSync(path).isSocket(), statSync(path).mode & 0o777]).toEqual([true, 0o600]);
  listener.close();
  expect(existsSync(path)).toBe(false);
});

describe.if(process.platform === "linux")("controls that go through the descriptor", () => {
  function option(pipe: Pipe, level: number, name: number): number | undefined {
    const libc = dlopen("libc.so.6", { getsockopt: { args: ["i32", "i32", "i32", "ptr", "ptr"], returns: "i32" } });
    const value = new Int32Array(1);
    const { fd } = (pipe as unknown as { socket: { fd: number } }).socket;
    expect(libc.symbols.getsockopt(fd, level, name, ptr(value), ptr(Uint32Array.of(4)))).toBe(0);
    return value[0];
  }

  test("keepalive is on at both ends, with our timings and not Bun's", async () => {
    const { server, client } = await pair(tcp());
    const keepalive = ({ pipe }: End) => [option(pipe, 1, 9), ...[4, 5, 6].map((name) => option(pipe, 6, name))];
    expect(keepalive(server)).toEqual([1, 120, 15, 8]);
    expect(option(server.pipe, 6, 18)).toBe(240_000);
    expect(keepalive(client)).toEqual([1, 10, 3, 4]);
  });

  const PEERS = 700;
  const systemBacklog = () => Number(readFileSync("/proc/sys/net/core/somaxconn", "utf8"));

  test.if(process.platform === "linux" && systemBacklog() > PEERS)(
    "more than Bun's 512 peers can wait to be accepted",
    () => {
      const address = tcp();
      listen(address);
      const script = `
      const target = { hostname: "${LOOPBACK}", port: ${address.port}, socket: { data() {} } };
      for (let count = 0; count < ${PEERS}; count++) await Bun.connect(target);
      process.exit(0);`;
      // This blocks our loop, so nobody is accepted meanwhile, and a peer past the backlog would never connect.
      expect(Bun.spawnSync([process.execPath, "-e", script], { timeout: 20_000 }).exitCode).toBe(0);
    },
    30_000,
  );

  test("peerPid names the process at the other end of a Unix socket", async () => {
    const address = unix();
    const pids: (number | undefined)[] = [];
    listen(address, (pipe) => {
      pids.push(pipe.peerPid());
      pipe.write(Buffer.of(1));
      return new End(pipe);
    });
    const script = `
      console.log(process.pid);
      await Bun.connect({ unix: ${JSON.stringify(address.path)}, socket: { data: () => process.exit(0) } });`;
    const { stdout } = succeeded(await run([process.execPath, "-e", script], { env: { FORCE_COLOR: "0" } }));
    expect(pids).toEqual([Number(stdout)]);
    expect(peerOf(-1)).toBeUndefined();
  }, 30_000);
});
