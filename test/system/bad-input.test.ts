import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { takeWithLength, withLength } from "../../src/wire/frames.ts";
import { Inbox } from "../../src/wire/inbox.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import { zmtpMessage, zmtpOpening } from "../../src/wire/zmtp.ts";
import { addressOf, brineMaster, brineMinion, startBelow } from "../support/brine-hosts.ts";
import { call, publish, untilStatus, untilWarned, warningCount } from "../support/control.ts";
import type { EventReader } from "../support/event-reader.ts";
import { watchBus } from "../support/event-writer.ts";
import { errorsOf, logged, untilLogged } from "../support/logged.ts";
import { MuffledLink } from "../support/muffled-link.ts";
import { freePort } from "../support/ports.ts";
import { RawSocket } from "../support/raw-socket.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { BAD_LENGTHS, BAD_SALT_FRAMES, badZmtp, GARBAGE, type Samples } from "./bad-bytes.ts";

describeDaemons("bad input costs only its own connection", () => {
  const brine = { stall_seconds: 1 };
  const busPort = freePort();
  const master = brineMaster({ brine: { ...brine, event_bus: { port: busPort } } });
  const bystander = brineMinion("bystander", master);
  const socket = (name: string): string => join(master.sockDir, name);
  let swarm: Swarm;
  let bus: EventReader;

  async function expectOthersUnharmed(): Promise<void> {
    const jid = await publish(master, "*", "test.ping");
    for (const id of ["bystander", ...swarm.ids]) await bus.waitFor(`salt/job/${jid}/ret/${id}`);
    expect(logged(bystander, "uplink connected")).toHaveLength(1);
    expect(swarm.ledger.counts.signIns).toBe(1);
    expect(errorsOf(master)).toEqual([]);
  }

  beforeAll(async () => {
    await startBelow(await master.start(), bystander);
    swarm = await Swarm.start({ port: master.retPort, minions: 1 });
    bus = await watchBus(master);
  });
  afterAll(() => swarm.stop());

  const notARequest = Buffer.concat([zmtpOpening("REQ"), zmtpMessage([Buffer.alloc(0), pack([1, 2])])]);
  // biome-ignore format: a table
  const places: [name: string, place: number | string, samples: Samples][] = [
    ["the request port", master.retPort, { ...BAD_SALT_FRAMES, ...badZmtp("REQ"), "a list": notARequest }],
    ["the publish port", master.publishPort, { ...BAD_SALT_FRAMES, ...badZmtp("SUB") }],
    ["the ZeroMQ event bus", busPort, badZmtp("SUB")],
    ["the socket that takes events", socket("master_event_pull.ipc"), { ...BAD_SALT_FRAMES, ...BAD_LENGTHS }],
    ["the socket for commands", socket("brine.ipc"), BAD_LENGTHS],
  ];
  for (const [name, place, own] of places) {
    test(`on ${name}, and each is counted`, async () => {
      const samples = Object.entries({ ...GARBAGE, ...own });
      const before = await warningCount(master, "connections");
      const closing = samples.map(async ([what, bytes]) => {
        using peer = await RawSocket.connect(place);
        peer.send(bytes);
        await until(`the connection that sent ${what} to be closed`, () => !peer.open);
      });
      await Promise.all(closing);
      expect(await warningCount(master, "connections")).toBe(before + samples.length);
      await expectOthersUnharmed();
    });
  }

  test("a whole request that makes no sense is answered with an error", async () => {
    const requests = [Buffer.of(0xc1), pack(7), pack({ cmd: "reboot" }), pack({ cmd: "follow", jid: 5 })];
    using command = await RawSocket.connect(socket("brine.ipc"));
    const inbox = new Inbox();
    command.onData = (chunk) => inbox.push(chunk);
    for (const request of requests) {
      command.send(withLength(request));
      const reply = await until("a reply", () => takeWithLength(inbox, 10_000));
      expect(unpack(reply)).toEqual({ error: expect.stringMatching(/request|msgpack/), passing: false });
    }
    await expectOthersUnharmed();
  });

  test("what a reader of events sends is thrown away", async () => {
    using reader = await RawSocket.connect(master.eventSocket);
    reader.send(...Object.values({ ...GARBAGE, ...BAD_SALT_FRAMES }), Buffer.alloc(5_000_000));
    await expectOthersUnharmed();
    await until("the reader to get a return", () => reader.received.includes("/ret/bystander"));
    await untilStatus(master, "that it holds none of it", ({ queues }) => Number(queues.connections?.bytes) < 10_000);
  });

  const onLink = {
    "a forged frame": withLength(Buffer.alloc(40, 1)),
    "a length of 2 GB": Buffer.from("7fffffff00", "hex"),
  };
  for (const direction of ["up", "down"] as const) {
    test(`on a link between Brine peers, going ${direction}, which then heals`, async () => {
      const link = new MuffledLink(master.retPort);
      const minion = await brineMinion(direction, master, { master: addressOf(link), brine }).start();
      for (const [index, bytes] of Object.values(onLink).entries()) {
        await call(master, [minion.id], "test.ping");
        const before = await warningCount(master, "bad input");
        link.inject(direction, bytes);
        if (direction === "up") await untilWarned(master, "bad input", before + 1);
        else await untilLogged(minion, "bad input");
        await untilLogged(minion, "uplink connected", index + 2);
      }
      await call(master, [minion.id], "test.ping");
      const stalls = await warningCount(master, "stalled");
      link.muffle(direction);
      link.inject(direction, withLength(Buffer.alloc(40)).subarray(0, 20));
      if (direction === "up") await untilWarned(master, "stalled", stalls + 1);
      else await untilLogged(minion, "stalled");

      expect(await call(master, [minion.id], "test.ping")).toEqual({ [minion.id]: true });
      expect(errorsOf(minion)).toEqual([]);
      await expectOthersUnharmed();
      await minion.stop();
      link.close();
    });
  }
});
