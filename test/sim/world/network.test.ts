import { expect, test } from "bun:test";
import { connectPair, End } from "./stage.ts";
import { World } from "./world.ts";

const ADDRESS = { host: "top", port: 4506 };

async function linked(seed = 1) {
  const world = new World(seed);
  const [top, relay] = [world.machine("top"), world.machine("relay")];
  const [above, below] = [top.start(), relay.start()];
  const connect = () => below.io.network.connect(ADDRESS, (pipe) => new End(pipe));
  return { world, top, relay, above, below, connect, ...(await connectPair(world, below.io, above.io, ADDRESS)) };
}

test("a kill resets the peer, tells the dead process nothing, and frees its port", async () => {
  const { world, top, above, server, client, connect } = await linked();
  client.pipe.pause();
  above.kill();
  await world.until("the reset", () => client.closes, 100);
  expect([server.closes, server.say("x")]).toEqual([0, 0]);
  expect(await world.finish(connect()).catch((error) => error.code)).toBe("ECONNREFUSED");
  top.start().io.network.listen(ADDRESS, (pipe) => new End(pipe));
  expect(await world.finish(connect())).toBeInstanceOf(End);
});

test("a killed process's last words arrive under some seeds and not under others", async () => {
  const heard = new Set<string>();
  for (let seed = 0; seed < 20; seed++) {
    const { world, above, server, client } = await linked(seed);
    server.say("ack");
    above.kill();
    await world.until("the reset", () => client.closes);
    heard.add(client.text);
  }
  expect(heard).toEqual(new Set(["", "ack"]));
});

test("after a power cut the peer hears nothing, until its packets meet the rebooted machine", async () => {
  const { world, top, server, client } = await linked();
  server.say("never sent");
  top.powerCut();
  client.say("hello?");
  await world.run(60_000);
  expect([client.text, client.closes]).toEqual(["", 0]);
  top.boot();
  await world.until("the reset", () => client.closes, 120_000);
});

test("keepalive ends an idle half-open connection, sooner at the end that connected", async () => {
  const { world, top, relay, server, client } = await linked();
  const start = world.nowMs;
  world.network.partition(top, relay);
  await world.until("the client to give up", () => client.closes);
  expect(world.nowMs - start).toBeCloseTo(22_000);
  await world.until("the server to give up", () => server.closes);
  expect(world.nowMs - start).toBeCloseTo(240_000);
});

test("a sender that is never answered gives up after a quarter of an hour", async () => {
  const { world, top, client } = await linked();
  top.powerCut();
  client.say("hello?");
  await world.until("the client to give up", () => client.closes, 1_000_000);
  expect(world.nowMs).toBeGreaterThan(900_000);
});

test.each([
  ["wait", "first second"],
  ["vanish", ""],
] as const)("packets that %s in a partition still arrive in order", async (fate, soonAfter) => {
  const { world, top, relay, server, client } = await linked();
  world.network.partition(top, relay, fate);
  client.say("first ");
  await world.run(60_000);
  client.say("second");
  expect(server.text).toBe("");
  world.network.healAll();
  await world.run(1000);
  expect(server.text).toBe(soonAfter);
  await world.until("the bytes", () => server.text === "first second");
});

test("a one-way partition lets a buffer's worth through the other way", async () => {
  const { world, top, relay, server, client } = await linked();
  world.network.partitionOneWay(top, relay, "wait");
  server.say("unheard");
  const taken = client.pour(Buffer.alloc(2 << 20));
  await world.run(5000);
  expect([client.text, server.bytes]).toEqual(["", taken]);
  world.network.heal(top, relay);
  await world.until("the rest", () => server.bytes === 2 << 20 && client.text === "unheard");
});

test("a connect hangs in a partition, and succeeds after it or times out", async () => {
  const { world, top, relay, connect } = await linked();
  world.network.partitionOneWay(top, relay);
  expect(await world.finish(connect()).catch((error) => error.code)).toBe("ETIMEDOUT");
  const healedAt = world.nowMs + 5000;
  world.after(5000, () => world.network.healAll());
  await world.finish(connect());
  expect(world.nowMs).toBeGreaterThan(healedAt);
});

test("a reset closes both ends and loses what was on its way", async () => {
  const { world, top, relay, server, client } = await linked();
  client.say("lost");
  world.network.reset(top, relay);
  await world.until("both ends to close", () => client.closes && server.closes, 100);
  expect(server.text).toBe("");
});

test("a frozen process's kernel accepts and buffers, and the process catches up when thawed", async () => {
  const { world, above, server, client, connect } = await linked();
  above.freeze();
  client.say("queued");
  const second = await world.finish(connect());
  await world.run(300_000);
  expect([server.text, client.closes, second.closes]).toEqual(["", 0, 0]);
  above.thaw();
  await world.until("the bytes", () => server.text === "queued", 100);
});

test("names are looked up at each connect, and Unix sockets stay within a machine", async () => {
  const { world, top, above, below } = await linked();
  const reach = (address: typeof ADDRESS | { path: string }) =>
    world.finish(below.io.network.connect(address, (pipe) => new End(pipe))).then(
      ({ pipe }) => pipe.remote,
      (error) => error.code,
    );
  expect(await reach({ ...ADDRESS, host: "salt" })).toBe("ENOTFOUND");
  world.network.names.set("salt", top);
  expect(await reach({ ...ADDRESS, host: "salt" })).toBe("top:4506");
  const tool = top.start("tool");
  const { server } = await connectPair(world, tool.io, above.io, { path: "/bus.ipc" });
  expect(server.pipe.peerPid()).toBe(tool.pid);
  expect(await reach({ path: "/bus.ipc" })).toBe("ENOENT");
});

test("writes are split and joined on their way", async () => {
  const { world, server, client } = await linked();
  for (let count = 0; count < 100; count++) world.after(count, () => client.say("0123456789"));
  await world.until("the bytes", () => server.bytes === 1000);
  expect(server.text).toBe("0123456789".repeat(100));
  expect(server.chunks.some(({ length }) => length % 10 > 0)).toBe(true);
  expect(server.chunks.some(({ length }) => length > 10)).toBe(true);
});
