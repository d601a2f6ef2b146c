import { expect, test } from "bun:test";
import { PeerError } from "../../src/wire/peer-error.ts";
import { ADDRESS, rig, STALL_MS } from "./rig.ts";

const failing = (error: Error) => (): never => {
  throw error;
};

test("when the quota is spent, the connection that holds the most is closed", () => {
  const { accept, quotas, log } = rig();
  const { bytesMax } = quotas.connections;
  const connections = [0.2, 0.6, 0.3].map((share) => {
    const { connection } = accept(undefined, 0);
    connection.send(Buffer.alloc(share * bytesMax));
    return connection;
  });
  expect(connections.map(({ open }) => open)).toEqual([true, false, true]);
  expect(quotas.connections.bytes).toBe(bytesMax / 2);
  expect(log.messages).toEqual(["closed connections to stay within brine.memory"]);
});

test("a peer that stops is closed, and one that is slow, quiet or paused is not", () => {
  const { accept, clock, context } = rig();
  const peer = () => accept(undefined, 0);
  const peers = { deaf: peer(), mute: peer(), slowReader: peer(), slowWriter: peer(), paused: peer(), quiet: peer() };
  const { deaf, mute, slowReader, slowWriter, paused } = peers;
  for (const { connection } of [deaf, slowReader]) connection.send(Buffer.alloc(100));
  for (const { connection } of [mute, slowWriter, paused]) connection.data(Buffer.alloc(1));
  paused.connection.pause();
  const reasons = () =>
    Object.entries(peers).flatMap(([name, { connection: c }]) => (c.open ? [] : [name, c.closeReason]));

  for (let round = 0; round < 3; round++) {
    clock.pass(STALL_MS);
    if (round === 0) expect(reasons()).toEqual([]);
    slowReader.pipe.makeRoom(1);
    slowWriter.connection.data(Buffer.alloc(1));
  }
  expect(reasons()).toEqual([
    "deaf",
    "the peer stopped reading",
    "mute",
    "the peer stopped in the middle of a message",
  ]);
  expect(context.warnings.totals.get("closed stalled connections")).toBe(2);
});

test("bad input is warned of, and a fault of our own is an error", () => {
  const { accept, log } = rig();
  const fault = new TypeError("ours");
  for (const error of [new PeerError("theirs"), fault]) accept().connection.fail(error);
  expect(log.lines).toMatchObject([
    { level: "warn", cause: "theirs", peer: "peer" },
    { level: "error", err: fault },
  ]);
});

test("a connection whose protocol fails to start is closed and forgotten", async () => {
  const { accept, answer, context } = rig();
  expect(accept(failing(new Error("no start"))).pipe.calls).toEqual(["close"]);
  const connecting = context.connections.connect(ADDRESS, failing(new Error("no start")));
  answer();
  await expect(connecting).rejects.toThrow("no start");
  expect(context.connections.connections.size).toBe(0);
});

test("an adopted connection takes its bytes along", () => {
  const { accept, context, quotas } = rig();
  const { connection } = accept();
  connection.hold(100);
  context.links.adopt(connection);
  connection.hold(20);
  expect([quotas.connections.bytes, quotas.links.bytes]).toEqual([0, 120]);
  context.connections.stop();
  expect(connection.open).toBe(true);
  connection.close("done");
  expect([quotas.links.bytes, context.links.connections.size]).toEqual([0, 0]);
});

test("adopting a closed connection changes nothing", () => {
  const { accept, context, quotas } = rig();
  const { connection } = accept();
  connection.hold(100);
  connection.close("gone");
  context.links.adopt(connection);
  expect([quotas.connections.bytes, quotas.links.bytes, context.links.connections.size]).toEqual([0, 0, 0]);
});

test("a stopped pool closes what it has and whatever comes later", async () => {
  const { accept, answer, context } = rig();
  const [kept, moved] = [accept(), accept()];
  context.links.stop();
  context.links.adopt(moved.connection);
  expect(moved.connection.open).toBe(false);
  const connecting = context.connections.connect(ADDRESS, () => "protocol");
  context.connections.stop();
  answer();
  await expect(connecting).rejects.toThrow("the daemon is stopping");
  expect([kept, accept()].map(({ connection }) => connection.open)).toEqual([false, false]);
});

test("connecting gives the protocol, or fails in ten seconds and closes a latecomer", async () => {
  const { answer, clock, context } = rig();
  const prompt = context.connections.connect(ADDRESS, () => "protocol");
  answer();
  expect(await prompt).toBe("protocol");
  const late = context.connections.connect(ADDRESS, () => "protocol");
  clock.pass(10_000);
  await expect(late).rejects.toThrow("no connection within 10 s");
  const pipe = answer();
  await Promise.resolve();
  expect(pipe?.calls).toEqual(["close"]);
});

test.each([
  [ADDRESS, "EADDRINUSE", "cannot listen on 127.0.0.1:4506: another process holds it"],
  [{ path: "/run/a.ipc" }, "EACCES", "cannot listen on /run/a.ipc: denied"],
])("a failure to listen on %j names the place and the cause", (address, code, message) => {
  const { context, network } = rig();
  network.listen = failing(Object.assign(new Error("denied"), { code }));
  expect(() => context.listen(address, () => {})).toThrow(message);
});
