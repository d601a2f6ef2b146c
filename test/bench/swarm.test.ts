// `bench swarm` as an operator runs it, against a master that accepts keys only by hand.
import { expect, test } from "bun:test";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { Caller } from "../../bench/caller.ts";
import { printedJson, succeeded } from "../support/command.ts";
import { MasterHost } from "../support/master-host.ts";
import { freePort } from "../support/ports.ts";
import type { Software, Transport } from "../support/releases.ts";
import { RunningCommand } from "../support/running-command.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { describeDaemons, describeWithSalt } from "../support/suite.ts";

const BENCH = join(import.meta.dir, "../../bench/main.ts");

function swarmCommand(flags: Record<string, string | number>): RunningCommand {
  const args = Object.entries(flags).flatMap(([name, value]) => [`--${name}`, String(value)]);
  return new RunningCommand([process.execPath, BENCH, "swarm", ...args]);
}

async function sizeMaster(software: Software, transport: Transport): Promise<void> {
  const master = await new MasterHost({ software, transport, settings: { auto_accept: false } }).start();
  const [keys, json] = [join(scratchFolder(), "keys"), join(scratchFolder(), "jobs.json")];
  const flags = { port: master.retPort, transport, minions: 5, prefix: "lab", "result-bytes": 5000, keys, json };

  using first = swarmCommand({ ...flags, "per-process": 2 });
  await first.untilPrinted("5 keys wait to be accepted, with salt-key -a 'lab-[0-9]*'");
  succeeded(await master.key(["-y", "-a", "lab-[0-9]*"]));
  await first.untilPrinted("all 5 minions are in");
  using caller = await Caller.connect(master);
  await caller.warmUp("lab-*", 5);
  const jid = await caller.publish("lab-*", "state.apply");
  await first.untilPrinted(`job ${jid} state.apply: 5 got it, 5 acknowledged`);
  expect(await caller.bus.answered(jid, 5, 60_000)).toBe(true);
  expect(caller.bus.job(jid).resultBytesMin).toBeWithin(5000, 5400);
  const debian = await master.exec([
    "-G",
    "os:Debian",
    "--static",
    "--timeout=60",
    "--out=json",
    "test.ping,test.echo",
    ",x",
  ]);
  const both = { "test.ping": true, "test.echo": "x" };
  expect(printedJson(debian)).toEqual({ "lab-0": both, "lab-3": both });

  first.child.kill("SIGINT");
  expect(succeeded(await first.outcome).stderr).toContain("salt-key -d 'lab-[0-9]*'");
  const { figures } = await Bun.file(json).json();
  const job = figures.jobs.find((each: { jid: string }) => each.jid === jid);
  expect(job).toMatchObject({ received: 5, acknowledged: 5, givenUp: 0 });
  expect(job.replyMs.median).toBeGreaterThan(0);
  expect(figures.processes).toBe(3);
  expect(readdirSync(keys).map((name) => statSync(join(keys, name)).mode & 0o777)).toEqual(Array(5).fill(0o600));

  using second = swarmCommand(flags);
  await second.untilPrinted("all 5 minions are in");
  expect(master.keysIn("minions_denied")).toEqual([]);
  await master.stop();
}

describeDaemons("the operator's swarm", () => {
  test("waits for its keys, reports on jobs, and comes back with the same keys", () => sizeMaster("brine", "tcp"));

  test("fails, and says why, where no master listens", async () => {
    using command = swarmCommand({ port: freePort(), minions: 1, keys: scratchFolder() });
    await command.untilPrinted("1 could not sign in; last failure: no answer to a sign-in");
    command.child.kill("SIGTERM");
    expect(await command.outcome).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("FAILED Every minion got in"),
    });
  });

  test("names a key file that it cannot use", async () => {
    const keys = scratchFolder();
    writeFiles(keys, { "swarm-0.pem": "no key" });
    const { code, stderr } = await swarmCommand({ port: freePort(), minions: 1, keys }).outcome;
    expect(stderr).toContain(`cannot use ${join(keys, "swarm-0.pem")}`);
    expect(code).toBe(1);
  });
});

await describeWithSalt("the operator's swarm on stock Salt", ["3008.4"], () => {
  test("does the same", () => sizeMaster("3008.4", "zeromq"));
});
