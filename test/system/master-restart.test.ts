// In Salt, a job that restarts the master loses its own return, and the caller hangs.
import { beforeAll, expect, test } from "bun:test";
import { brineMaster } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { untilAnswering } from "../support/jobs.ts";
import { MinionHost } from "../support/minion-host.ts";
import { Probe } from "../support/probe.ts";
import { RunningCommand } from "../support/running-command.ts";
import { describeWithSalt } from "../support/suite.ts";

const CASES = [
  { software: "brine", signals: ["TERM", "KILL"], endsDuringOutage: true },
  { software: "3006.29", signals: ["TERM"], endsDuringOutage: true },
  // This release itself drops the return of a job that ends while it reconnects.
  { software: "3008.4", signals: ["KILL"], endsDuringOutage: false },
] as const;

/** With Salt's three tries, this would test how fast the machine starts a master. */
const PATIENT = { return_retry_tries: 30, return_retry_timer: 2, return_retry_timer_max: 3 };

for (const { software, signals, endsDuringOutage } of CASES) {
  await describeWithSalt(`a job on a ${software} minion that restarts its master`, [software], () => {
    const master = brineMaster({ timeout: 45 });
    const minion = new MinionHost({ id: "minion", software, master, settings: PATIENT });

    beforeAll(async () => {
      await master.start();
      await minion.start();
    });

    for (const signal of signals) {
      test(`with SIG${signal} runs once, and the waiting command prints its return`, async () => {
        await untilAnswering(master, [minion]);
        const probe = new Probe();
        const command = `kill -${signal} ${master.pid}; ${probe.heldCommand}`;
        using exec = RunningCommand.on(master, "exec", ["--out=json", "minion", "cmd.run", command]);
        await exec.untilPrinted("the master is away");
        await master.daemon.exited;
        if (endsDuringOutage) probe.release();
        await master.start();
        await untilAnswering(master, [minion]);
        probe.release();

        const outcome = await exec.outcome;
        expect(printedJson(outcome)).toEqual({ minion: "done" });
        expect(outcome.code).toBe(0);
        expect(probe.runs).toHaveLength(1);
      });
    }
  });
}
