import { expect, test } from "bun:test";
import { largeText } from "../../bench/large/sender.ts";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { brineMaster } from "../support/brine-hosts.ts";
import { untilStatus, untilStored } from "../support/control.ts";
import { describeDaemons } from "../support/suite.ts";

describeDaemons("a return that takes most of the queue of requests", () => {
  test("does not fill it, which would stop the reading of everyone else's, and gives its room back", async () => {
    const master = await brineMaster({ brine: { memory: "64MiB" } }).start();
    using swarm = await Swarm.start({ port: master.retPort, minions: 1, replySeconds: [120, 120] });
    const [jid, text] = ["1".repeat(20), largeText("any", 6_000_000)];
    expect(await swarm.minions[0]?.send([{ cmd: "_return", jid, fun: "file.read", return: text }])).toBe(true);
    expect((await untilStored(master, jid, swarm.ids))["swarm-0"] === text).toBe(true);

    const { queues } = await untilStatus(master, "empty queues", ({ queues: { requests, connections } }) => {
      return requests?.bytes === 0 && Number(connections?.bytes) < 100_000;
    });
    expect(queues.requests?.peak).toBeWithin(text.length, Number(queues.requests?.limit));
  });
});
