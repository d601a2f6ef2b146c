import { afterAll, beforeAll, describe, expect, test } from "bun:test";
import { join } from "node:path";
import { unpack } from "msgpackr";
import { brineMaster, brineMinion, startBelow } from "../support/brine-hosts.ts";
import { publish } from "../support/control.ts";
import { EventWriter, untilReaders } from "../support/event-writer.ts";
import { freePort } from "../support/ports.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { Reference } from "../wire/reference.ts";

const SCRIPT = join(import.meta.dir, "../wire/libzmq-reference.mjs");
const noNode = Bun.which("node") === null && !process.env.CI;
if (noNode) console.warn("Skipping the ZeroMQ event bus: the zeromq package needs Node");

(noNode ? describe.skip : describeDaemons)("the ZeroMQ event bus, read by libzmq", () => {
  const port = freePort();
  const master = brineMaster({ brine: { event_bus: { port } } });
  let libzmq: Reference;
  let writer: EventWriter;

  /** ZeroMQ confirms no subscription, so the last topic is tried until it is heard. */
  async function subscribe(...topics: string[]): Promise<void> {
    await libzmq.call("open", "Subscriber", {});
    await libzmq.call("connect", port);
    for (const topic of [...topics, "warm-up"]) await libzmq.call("subscribe", topic);
    let heard = false;
    void libzmq.call("receive").then(() => {
      heard = true;
    });
    await until("the subscription", () => heard || void writer.fire("warm-up"));
  }

  async function receive(): Promise<{ tag: string; data: unknown }> {
    const [tag, data] = await libzmq.call<[Buffer, Buffer]>("receive");
    return String(tag) === "warm-up" ? receive() : { tag: String(tag), data: unpack(data) };
  }

  beforeAll(async () => {
    await startBelow(await master.start(), brineMinion("minion", master));
    libzmq = new Reference(["node", SCRIPT]);
    writer = await EventWriter.connect(master);
  });
  afterAll(() => libzmq.stop());

  test("a subscriber gets the tags that start with its topics, in order", async () => {
    await subscribe("app/", "db/primary");
    for (const tag of ["app/deployed", "apple", "db/replica", "db/primary/up"]) writer.fire(tag, { from: tag });
    expect(await receive()).toMatchObject({ tag: "app/deployed", data: { from: "app/deployed" } });
    expect(await receive()).toMatchObject({ tag: "db/primary/up", data: { _stamp: expect.any(String) } });
  });

  test("a job and its return are published", async () => {
    await subscribe("salt/job/");
    const jid = await publish(master, "minion", "test.echo", ["grüße"]);
    expect(await receive()).toMatchObject({ tag: `salt/job/${jid}/new`, data: { minions: ["minion"] } });
    expect(await receive()).toMatchObject({ tag: `salt/job/${jid}/ret/minion`, data: { return: "grüße" } });
  });

  test("a subscriber that leaves is forgotten", async () => {
    await subscribe();
    await untilReaders(master, 1);
    await libzmq.call("open", "Subscriber", {});
    await untilReaders(master, 0);
  });
});
