import { expect, test } from "bun:test";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { zmtpMessage, zmtpOpening } from "../../src/wire/zmtp.ts";
import { brineMaster } from "../support/brine-hosts.ts";
import { call, statusOf, untilStatus, untilWarned } from "../support/control.ts";
import type { MasterHost } from "../support/master-host.ts";
import { RawSocket } from "../support/raw-socket.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

const LARGE = "x".repeat(200_000);
const JOBS_MAX = 200;

const untilSubscribers = (master: MasterHost, count: number) =>
  untilStatus(master, `${count} subscribers`, ({ stock_subscribers }) => stock_subscribers === count);

// biome-ignore format: a table
const LIMITS = [
  { limit: "memory", brine: { memory: "16MiB", stall_seconds: 300 }, warning: "closed subscribers that fell behind" },
  { limit: "time", brine: { memory: "8GiB", stall_seconds: 2 }, warning: "closed stalled connections" },
];

describeDaemons("a minion that stops reading its jobs", () => {
  for (const { limit, brine, warning } of LIMITS) {
    test(`is cut at the limit of ${limit}, and another minion misses none`, async () => {
      const master = await brineMaster({ brine }).start();
      using swarm = await Swarm.start({ port: master.retPort, minions: 1 });
      using stalled = await RawSocket.connect(master.publishPort);
      stalled.send(zmtpOpening("SUB"), zmtpMessage([Buffer.of(1)]));
      stalled.pipe.pause();
      await untilSubscribers(master, 2);

      let jobs = 0;
      await until("the stalled minion to be cut", async () => {
        if (jobs++ < JOBS_MAX) await call(master, swarm.ids, "test.ping", [LARGE]);
        return (await statusOf(master)).stock_subscribers === 1;
      });
      await untilWarned(master, warning);
      const { queues } = await untilStatus(master, "no backlog", ({ queues }) => queues.publishes?.bytes === 0);
      expect(queues.publishes?.peak).toBeLessThanOrEqual(Number(queues.publishes?.limit));
      expect(swarm.ledger.counts.signIns).toBe(1);
      stalled.pipe.resume();
      await stalled.untilClosed();
    });
  }
});
