import { afterAll, beforeAll, expect, test } from "bun:test";
import { readdirSync, readFileSync, readlinkSync, statSync } from "node:fs";
import { join } from "node:path";
import { clearEnvelope } from "../../bench/swarm/envelopes.ts";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { restartSocket } from "../../src/control/restart/protocol.ts";
import { encodeEvent } from "../../src/wire/events.ts";
import { frame, NO_HEAD, withLength } from "../../src/wire/frames.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import { zmtpMessage, zmtpOpening } from "../../src/wire/zmtp.ts";
import { brineMaster } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { call, publish, statusOf, untilStatus, untilStored } from "../support/control.ts";
import { EventWriter, untilReaders } from "../support/event-writer.ts";
import { logged } from "../support/logged.ts";
import { freePort, isListening } from "../support/ports.ts";
import { RawServer, RawSocket } from "../support/raw-socket.ts";
import { RunningCommand } from "../support/running-command.ts";
import { describeDaemons } from "../support/suite.ts";
import { minionsOf } from "../support/tree.ts";
import { until } from "../support/until.ts";

const ping = (word: string): Buffer => clearEnvelope(pack({ cmd: "ping", word }));
const untilHeard = (socket: RawSocket, text: string) => until(`"${text}"`, () => socket.received.includes(text));
const count = (bytes: Buffer, text: string): number => bytes.toString("latin1").split(text).length - 1;

describeDaemons("brine restart on a master", () => {
  const busPort = freePort();
  const master = brineMaster({ brine: { event_bus: { port: busPort }, stall_seconds: 600 } });
  let swarms: Swarm[];
  let ids: string[];

  beforeAll(async () => {
    await master.start();
    const start = (transport: "zeromq" | "tcp") =>
      Swarm.start({ port: master.retPort, minions: 3, transport, prefix: transport, replySeconds: [120, 120] });
    swarms = [await start("zeromq"), await start("tcp")];
    ids = swarms.flatMap((swarm) => swarm.ids);
    await untilStatus(master, "its subscribers", ({ stock_subscribers }) => stock_subscribers === ids.length);
    await call(master, ids, "test.ping");
  });
  afterAll(() => {
    for (const swarm of swarms) swarm.stop();
  });

  test("a message that is cut anywhere goes on, on each kind of connection", async () => {
    const zeromq = Buffer.concat([zmtpOpening("REQ"), zmtpMessage([Buffer.alloc(0), ping("whole")])]);
    const tcp = frame(NO_HEAD, ping("whole"));
    const event = encodeEvent({ tag: "half/written", data: pack({}) });
    const topic = Buffer.concat([zmtpOpening("SUB"), zmtpMessage([Buffer.from("\x01half/")])]);
    const cuts = (bytes: Buffer, place: number | string, step: number) =>
      Array.from({ length: Math.ceil(bytes.length / step) }, async (_, index) => {
        const socket = await RawSocket.connect(place);
        socket.send(bytes.subarray(0, index * step));
        return Object.assign(socket, { finish: () => socket.send(bytes.subarray(index * step)) });
      });
    const requests = await Promise.all([...cuts(zeromq, master.retPort, 3), ...cuts(tcp, master.retPort, 3)]);
    const writers = await Promise.all(cuts(event, join(master.sockDir, "master_event_pull.ipc"), 4));
    const readers = await Promise.all(cuts(topic, busPort, 20));
    using bus = await master.events();
    await untilReaders(master, readers.length + 1);

    const all = [...requests, ...writers, ...readers];
    const { kept, closed } = await master.restartInPlace();
    expect({ kept, closed }).toEqual({ kept: all.length + 1 + 2 * ids.length, closed: 0 });
    for (const socket of all) socket.finish();
    for (const socket of requests) await untilHeard(socket, "whole");
    await until("every event", () => bus.tagged("half/written").length === writers.length);
    using writer = await EventWriter.connect(master);
    await until(
      "the topic",
      () => readers.every(({ received }) => received.includes("half/")) || void writer.fire("half/"),
    );
    expect(all.filter(({ open, received }) => !open || count(received, "READY") > 1)).toEqual([]);
    for (const socket of all) socket.pipe.close();
  });

  test("readers that are far behind get all that they are owed, once and in order", async () => {
    await untilReaders(master, 0);
    using slow = await RawSocket.connect(master.eventSocket);
    using subscriber = await RawSocket.connect(master.publishPort);
    subscriber.send(zmtpOpening("SUB"), zmtpMessage([Buffer.of(1)]));
    await untilStatus(master, "it", ({ stock_subscribers }) => stock_subscribers === ids.length + 1);
    for (const socket of [slow, subscriber]) socket.pipe.pause();
    const jids: string[] = [];
    for (let jobs = 0; jobs < 24; jobs++)
      jids.push(await publish(master, ["zeromq-0"], "test.ping", ["x".repeat(1e5)]));
    for (const jid of jids) await untilStored(master, jid, ["zeromq-0"]);
    const { queues } = await statusOf(master);
    expect(queues["bus.jobs"]?.bytes).toBeGreaterThan(0);
    expect(queues.publishes?.bytes).toBeGreaterThan(0);

    await master.restartInPlace();
    const last = await publish(master, ["zeromq-0"], "test.ping");
    for (const socket of [slow, subscriber]) socket.pipe.resume();
    await untilHeard(slow, `${last}/ret/`);
    const announced = [...slow.received.toString("latin1").matchAll(/salt\/job\/(\d+)\/new/g)].map(([, jid]) => jid);
    expect(announced).toEqual([...jids, last]);
    await until("every publish", () => count(subscriber.received, "\xa3enc\xa3aes") >= jids.length + 1);
    expect(subscriber.open).toBe(true);
  });

  test("jobs around it arrive once, commands go on waiting, and nobody signs in or seems away", async () => {
    const before = await minionsOf(master);
    const signIns = swarms.map(({ ledger }) => ledger.counts.signIns);
    using events = RunningCommand.on(master, "events", ["salt/job/*/new"]);
    await until("brine events", async () => events.printed.stdout || void (await call(master, ids, "test.ping")));
    using waiting = RunningCommand.on(master, "exec", ["--out=json", "-t", "120", "*", "swarm.hold", "5"]);
    await events.untilPrinted("swarm.hold");

    const restart = master.restartInPlace();
    const jids: string[] = [];
    const publishing = async (): Promise<void> => {
      while (Bun.peek.status(restart) === "pending") {
        const jid = await publish(master, ids, "test.ping");
        jids.push(jid);
        await untilStored(master, jid, ids);
      }
    };
    await Promise.all([restart, publishing(), publishing(), publishing()]);
    for (const swarm of swarms) swarm.release();
    const outcome = await waiting.outcome;
    expect([outcome.code, outcome.stderr, Object.keys(printedJson(outcome)).sort()]).toEqual([0, "", ids.toSorted()]);
    for (const jid of jids) await events.untilPrinted(jid);
    expect(events.printed.stderr).toBe("");
    expect(
      swarms.map(({ ledger }) => [ledger.counts.signIns, ledger.counts.resends, ledger.repeatedDeliveries]),
    ).toEqual(signIns.map((each) => [each, 0, 0]));
    expect(logged(master, "delivery unknown")).toEqual([]);
    expect(await minionsOf(master)).toEqual(before);
  });

  test("a minion that ends afterwards is known to be down at once", async () => {
    swarms[0]?.minions[2]?.stop();
    const down = async () => (await minionsOf(master)).filter(({ state }) => state !== "up");
    await until("it to be down", async () => (await down()).some(({ state }) => state === "down"));
    await master.restartInPlace();
    expect(await down()).toMatchObject([{ id: "zeromq-2", state: "down" }]);
    ids = ids.filter((id) => id !== "zeromq-2");
  });

  test("sign-ins that are still queued are answered by the next program", async () => {
    using swarm = await Swarm.start({ port: master.retPort, minions: 32, prefix: "storm", replySeconds: [120, 120] });
    const restart = master.restartInPlace();
    // It throws if a sign-in gets no answer.
    while (Bun.peek.status(restart) === "pending") await swarm.signInBeside();
    expect(await restart).toMatchObject({ closed: 0 });
  });

  test("of two at once, one is refused", async () => {
    const path = restartSocket(join(master.cacheDir, "brine/store.db"), "master");
    expect(statSync(path).mode & 0o777).toBe(0o600);
    using first = await RawSocket.connect(path);
    using second = await RawSocket.connect(path);
    for (const socket of [first, second]) socket.send(withLength(pack({ version: 1 })));
    await until("both answers", () => first.received.length > 0 && second.received.length > 0);
    const answers = [first, second].map(({ received }) => unpack(received.subarray(4)));
    expect(answers).toContainEqual({ error: "another restart is under way" });
    expect(answers).toContainEqual(expect.objectContaining({ closed: 0 }));
  });

  test("restarts leave no descriptor behind, or open to children", async () => {
    const folder = `/proc/${master.pid}/fd`;
    const targetOf = (fd: string): string => readOr(() => readlinkSync(join(folder, fd)));
    const held = (): string[] => readdirSync(folder).filter((fd) => /^(socket|.memfd:brine)/.test(targetOf(fd)));
    // Two ports, the event bus, six Unix sockets, and the minions.
    const settled = () => until("only the minions to be left", () => held().length === 9 + 2 * ids.length && held());
    const before = (await settled()).map(targetOf).sort();
    expect((await master.brine("restart")).stdout).toMatch(
      /^Restarted the master from \S+ to \S+: kept 10 connections, /,
    );
    expect((await settled()).map(targetOf).sort()).toEqual(before);
    const flags = held().map((fd) => /flags:\s*(\d+)/.exec(readFileSync(`${folder}info/${fd}`, "utf8"))?.[1] ?? "0");
    expect(flags.filter((each) => !(Number.parseInt(each, 8) & 0o2000000))).toEqual([]);
  });

  test("a port that is taken fails the rehearsal; a free one replaces the old", async () => {
    using squatter = new RawServer();
    master.configure("master", { brine: { event_bus: { port: squatter.port } } });
    const refused = await master.brine("restart");
    expect(refused).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(`${squatter.port}: another process holds`),
    });
    expect(await isListening(busPort)).toBe(true);
    squatter.stopListening();
    await master.restartInPlace();
    expect([await isListening(busPort), await isListening(squatter.port)]).toEqual([false, true]);
    expect(Object.keys(await call(master, ids, "test.ping"))).toHaveLength(ids.length);
  });

  test("it still stops cleanly, and takes its sockets away", async () => {
    expect(await master.daemon.stop()).toBe(0);
    expect(readdirSync(master.sockDir)).toEqual([]);
    expect(await master.brine("restart")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("found no daemon"),
    });
  });
});

/** A descriptor may close while it is looked at. */
function readOr(read: () => string): string {
  try {
    return read();
  } catch {
    return "";
  }
}
