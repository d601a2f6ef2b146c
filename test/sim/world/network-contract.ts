import { afterEach, describe, expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { connectPair, End, type Stage } from "./stage.ts";

export function networkContract(open: () => Stage): void {
  const opened: { close(): void }[] = [];
  afterEach(() => {
    for (const each of opened.splice(0)) each.close();
  });

  async function setUp(kind: string) {
    const stage = open();
    const address = kind === "TCP" ? stage.tcpAddress() : { path: `${stage.folder}/test.ipc` };
    const from = kind === "TCP" ? stage.client : stage.server;
    const pair = await connectPair(stage, from, stage.server, address);
    opened.push(pair.listener, pair.client.pipe, pair.server.pipe);
    const connectAgain = () => stage.finish(from.network.connect(address, (pipe) => new End(pipe)));
    return { stage, address, connectAgain, ...pair };
  }

  describe.each(["TCP", "Unix"])("a %s pipe", (kind) => {
    test("takes part of a large write, and the rest in order after drains", async () => {
      const { stage, server, client } = await setUp(kind);
      const stream = randomBytes(8 << 20);
      client.pipe.pause();
      expect(server.pour(stream)).toBeWithin(1, 2 << 20);
      client.pipe.resume();
      await stage.until("the whole stream", () => client.bytes >= stream.length);
      expect(Buffer.concat(client.chunks).equals(stream)).toBe(true);
    });

    test("copies what it takes", async () => {
      const { stage, server, client } = await setUp(kind);
      const bytes = Buffer.from("before");
      client.pipe.write(bytes);
      bytes.fill(0);
      await stage.until("the bytes", () => server.bytes === 6);
      expect(server.text).toBe("before");
    });

    test("delivers nothing while paused, and all of it afterwards", async () => {
      const { stage, server, client } = await setUp(kind);
      server.pipe.pause();
      client.say("held");
      server.say("later");
      await stage.until("bytes that were sent later", () => client.bytes > 0);
      expect(server.bytes).toBe(0);
      server.pipe.resume();
      await stage.until("the held bytes", () => server.bytes === 4);
      expect(server.text).toBe("held");
    });

    test("tells its own end of a close at once, and the other after the last bytes", async () => {
      const { stage, server, client } = await setUp(kind);
      server.say("last words");
      server.pipe.close();
      expect(server.closes).toBe(1);
      await stage.until("the other end to close", () => client.closes);
      server.pipe.close();
      expect([client.text, server.closes, client.closes]).toEqual(["last words", 1, 1]);
      expect([server.say("x"), client.say("x")]).toEqual([0, 0]);
    });

    test("outlives its listener, which takes no one new", async () => {
      const { stage, server, client, listener, connectAgain } = await setUp(kind);
      listener.close();
      const code = await connectAgain().catch((error) => error.code);
      expect(code).toBe(kind === "TCP" ? "ECONNREFUSED" : "ENOENT");
      client.say("still here");
      await stage.until("the bytes", () => server.text === "still here");
    });

    test("is closed when its handler throws", async () => {
      const { stage, server, client } = await setUp(kind);
      server.data = () => {
        throw new Error("a fault in a handler");
      };
      client.say("x");
      await stage.until("the other end to close", () => client.closes);
      expect(server.closes).toBe(1);
    });
  });

  test("a port in use is refused, and a TCP pipe names its peer", async () => {
    const { stage, address, client } = await setUp("TCP");
    const listen = () => stage.server.network.listen(address, (pipe) => new End(pipe));
    expect(listen).toThrow(expect.objectContaining({ code: "EADDRINUSE" }));
    expect(client.pipe.remote).toBe(Object.values(address).join(":"));
  });

  test("a Unix socket needs its folder, replaces a stale file, is owner-only, and goes with its listener", async () => {
    const { server, folder, finish } = open();
    const listen = (path: string) => server.network.listen({ path }, (pipe) => new End(pipe));
    expect(() => listen(`${folder}/absent/test.ipc`)).toThrow();
    const path = `${folder}/test.ipc`;
    await finish(server.files.write(path, "stale", { mode: 0o644 }));
    const listener = listen(path);
    expect(await finish(server.files.stat(path))).toMatchObject({ kind: "other", mode: 0o140600 });
    listener.close();
    expect(await finish(server.files.stat(path))).toBeUndefined();
  });
}
