import { expect, test } from "bun:test";
import { largeText } from "../../bench/large/sender.ts";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { brineMaster } from "../support/brine-hosts.ts";
import { untilStatus, untilStored } from "../support/control.ts";
import { describeDaemons } from "../support/suite.ts";

describeDaemons("returns that each take most of the queue of requests", () => {
  test("do not fill it, which would stop the reading of everyone else's, and give their room back", async () => {
    const master = await brineMaster({ brine: { memory: "64MiB" } }).start();
    using swarm = await Swarm.start({ port: master.retPort, minions: 2, replySeconds: [120, 120] });
    const [jid, text] = ["1".repeat(20), largeText("any", 4_500_000)];
    const sending = swarm.minions.map((minion) =>
      minion.send([{ cmd: "_return", jid, fun: "file.read", return: text }]),
    );
    expect(await Promise.all(sending)).toEqual([true, true]);
    expect(Object.values(await untilStored(master, jid, swarm.ids)).map((each) => each === text)).toEqual([true, true]);

    const { queues } = await untilStatus(master, "empty queues", ({ queues: { requests, connections } }) => {
      return requests?.bytes === 0 && Number(connections?.bytes) < 100_000;
    });
    expect(queues.requests?.peak).toBeWithin(text.length, Number(queues.requests?.limit));
  });
});
