import { afterAll, afterEach, beforeAll, describe, expect, test } from "bun:test";
import { join as joinPath } from "node:path";
import type { Listener, Pipe, PipeEvents } from "../../src/io/io.ts";
import { network } from "../../src/io/network.ts";
import { Inbox } from "../../src/wire/inbox.ts";
import { type SocketType, ZMTP_PING, ZmtpDecoder, zmtpMessage, zmtpOpening } from "../../src/wire/zmtp.ts";
import { run } from "../support/command.ts";
import { freePort, LOOPBACK } from "../support/ports.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { hex, join } from "./feed.ts";
import { Reference } from "./reference.ts";
import { command } from "./zmtp-bytes.ts";

const SCRIPT = joinPath(import.meta.dir, "libzmq-reference.mjs");
const EMPTY = hex("");
const sized = (size: number): Buffer => Buffer.alloc(size, `${size}\xff`, "latin1");
const MESSAGES = [...[0, 1, 255, 256, 70_000, 1_000_000].map((size) => [sized(size)]), [sized(3), EMPTY, sized(300)]];

/** Our end of one connection. */
class Ours implements PipeEvents {
  readonly messages: Buffer[][] = [];
  readonly chunks: Buffer[] = [];
  readonly decoder: ZmtpDecoder;
  pongsSent = 0;
  answersPings = true;
  refusal: Error | undefined;
  gone = false;
  private readonly inbox = new Inbox();
  private unsent = EMPTY;

  constructor(
    type: SocketType,
    readonly pipe: Pipe,
  ) {
    this.decoder = new ZmtpDecoder(type, this.inbox, 2_000_000, (pong) => {
      if (!this.answersPings) return;
      this.pongsSent++;
      this.write(pong);
    });
    this.write(zmtpOpening(type));
  }

  write(bytes: Buffer): void {
    this.unsent = join(this.unsent, bytes);
    this.drain();
  }
  drain(): void {
    this.unsent = this.unsent.subarray(this.pipe.write(this.unsent));
  }
  data(chunk: Buffer): void {
    this.chunks.push(chunk);
    this.inbox.push(chunk);
    try {
      for (let parts = this.decoder.next(); parts; parts = this.decoder.next()) this.messages.push(parts);
    } catch (error) {
      this.refusal = error as Error;
    }
  }
  closed(): void {
    this.gone = true;
  }
  receive(): Promise<Buffer[]> {
    return until("a message from libzmq", () => this.messages.shift());
  }
}

function suite(): void {
  let libzmq: Reference;
  const open: (Listener | Pipe)[] = [];
  beforeAll(() => {
    libzmq = new Reference(["node", SCRIPT]);
  });
  afterEach(() => {
    for (const each of open.splice(0)) each.close();
  });
  afterAll(() => libzmq.stop());

  /** As in Salt, ROUTER and PUB listen, and REQ and SUB connect. */
  async function meet(type: SocketType, theirs: string, options = {}): Promise<Ours> {
    await libzmq.call("open", theirs, options);
    let ours: Ours | undefined;
    const attach = (pipe: Pipe): Ours => {
      open.push(pipe);
      ours = new Ours(type, pipe);
      return ours;
    };
    if (type === "ROUTER" || type === "PUB") {
      const port = freePort();
      open.push(network.listen({ host: LOOPBACK, port }, attach));
      await libzmq.call("connect", port);
    } else {
      await network.connect({ host: LOOPBACK, port: await libzmq.call("bind") }, attach);
    }
    return until("the handshake to end", () => (ours?.decoder.ready || ours?.refusal || ours?.gone) && ours);
  }

  const receive = () => libzmq.call<Buffer[]>("receive");

  test("our ROUTER answers its REQ", async () => {
    const ours = await meet("ROUTER", "Request", { routingId: "salt-req/minion/web/1/0" });
    for (const parts of MESSAGES) {
      await libzmq.call("send", parts);
      expect(await ours.receive()).toEqual([EMPTY, ...parts]);
      ours.write(zmtpMessage([EMPTY, join("re"), ...parts]));
      expect(await receive()).toEqual([join("re"), ...parts]);
    }
  });

  test("its ROUTER answers our REQ", async () => {
    const ours = await meet("REQ", "Router");
    for (const parts of MESSAGES) {
      ours.write(zmtpMessage([EMPTY, ...parts]));
      const [identity, ...request] = await receive();
      expect(request).toEqual([EMPTY, ...parts]);
      await libzmq.call("send", [identity, EMPTY, join("re"), ...parts]);
      expect(await ours.receive()).toEqual([EMPTY, join("re"), ...parts]);
    }
  });

  test("our PUB reaches its SUB", async () => {
    const ours = await meet("PUB", "Subscriber");
    await libzmq.call("subscribe", "");
    expect(await ours.receive()).toEqual([hex("01")]);
    for (const parts of MESSAGES) ours.write(zmtpMessage(parts));
    for (const parts of MESSAGES) expect(await receive()).toEqual(parts);
  });

  test("its SUB names a topic in a message, and filters by the first frame", async () => {
    const ours = await meet("PUB", "Subscriber");
    await libzmq.call("subscribe", "broadcast");
    expect(await ours.receive()).toEqual([join(hex("01"), "broadcast")]);
    ours.write(zmtpMessage([join("no topic")]));
    ours.write(zmtpMessage([join("broadcast"), join("job")]));
    expect(await receive()).toEqual([join("broadcast"), join("job")]);
  });

  test("its PUB reaches our SUB", async () => {
    const ours = await meet("SUB", "Publisher");
    ours.write(zmtpMessage([hex("01")]));
    // A PUB gives no sign of a subscription, and drops what comes before it.
    await until("the subscription", async () => (await libzmq.call("send", [join("probe")])) ?? ours.messages[0]);
    for (const parts of MESSAGES) await libzmq.call("send", parts);
    const published = () => ours.messages.filter(([first]) => first?.toString() !== "probe");
    await until("every publish", () => published().length >= MESSAGES.length);
    expect(published()).toEqual(MESSAGES);
  });

  describe.each<[SocketType, string]>([
    ["ROUTER", "Request"],
    ["PUB", "Subscriber"],
    ["REQ", "Router"],
    ["SUB", "Publisher"],
  ])("heartbeats between our %s and its %s", (type, theirs) => {
    test("it answers each of our pings", async () => {
      const ours = await meet(type, theirs);
      for (let round = 0; round < 2; round++) {
        ours.chunks.length = 0;
        ours.write(ZMTP_PING);
        expect(await until("a pong", () => ours.chunks[0])).toEqual(command("PONG"));
      }
      expect([ours.messages, ours.refusal, ours.gone]).toEqual([[], undefined, false]);
    });

    test("our pongs keep the connection, which ends without them", async () => {
      const ours = await meet(type, theirs, { heartbeatInterval: 50, heartbeatTimeout: 500 });
      await until("pings for longer than the timeout", () => ours.pongsSent > 12 || ours.gone);
      expect([ours.messages, ours.refusal, ours.gone]).toEqual([[], undefined, false]);
      ours.answersPings = false;
      await until("libzmq to give up", () => ours.gone);
    });
  });

  test.each<[SocketType, string]>([
    ["ROUTER", "Subscriber"],
    ["PUB", "Request"],
    ["REQ", "Publisher"],
    ["SUB", "Router"],
  ])("our %s and its %s refuse each other", async (type, theirs) => {
    const ours = await meet(type, theirs);
    await until("libzmq to hang up", () => ours.gone);
    expect(ours.decoder.ready).toBe(false);
    // libzmq may hang up on our READY before it has sent its own.
    if (ours.refusal) expect(ours.refusal.message).toContain(`cannot talk to a ${type}`);
  });
}

async function whyNoLibzmq(): Promise<string | undefined> {
  if (!Bun.which("node")) return "Node is not on PATH";
  const { code, stderr } = await run(["node", SCRIPT]);
  return code === 0 ? undefined : `the zeromq package does not load under Node: ${stderr}`;
}

const NAME = "our ZMTP against libzmq";
const missing = await whyNoLibzmq();
if (missing === undefined) {
  describeDaemons(NAME, suite);
} else {
  if (process.env.CI) throw new Error(missing);
  console.warn(`Skipping "${NAME}": ${missing}`);
  describe.skip(NAME, suite);
}
