import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { printedJson, run } from "../support/command.ts";
import { BRINE } from "../support/host.ts";
import { signalGroup } from "../support/process-group.ts";
import { liveProcesses } from "../support/process-table.ts";
import { RunningCommand } from "../support/running-command.ts";
import { scratchFolder } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

const MINIONS = ["east-db1", "east-web1", "east-web2", "west-db1", "west-web1"];
const DAEMONS = MINIONS.length + 3;

/** The shell outlives the demo, since the test kills a process group as soon as its leader ends. */
const UNDER_A_SHELL = ["/bin/sh", "-c", 'trap : INT; "$@"; echo "exit status $?"; kill -STOP $$', "sh"];

/** Nothing at all is on its PATH, so it can find no Python. */
function startDemo(temporary: string): RunningCommand {
  return new RunningCommand([...UNDER_A_SHELL, ...BRINE, "demo"], { TMPDIR: temporary, PATH: scratchFolder() });
}

async function interrupt(demo: RunningCommand): Promise<void> {
  signalGroup(demo.child.pid, "SIGINT");
  await demo.untilPrinted("exit status");
  expect(demo.printed).toEqual({ stdout: expect.stringContaining("exit status 0"), stderr: "" });
}

const processesOf = async ({ child }: RunningCommand) =>
  (await liveProcesses()).filter(({ pid, group }) => group === child.pid && pid !== child.pid);

describeDaemons("brine demo", () => {
  test("pings a tree, which answers the commands it suggests, and Ctrl-C leaves nothing", async () => {
    const temporary = scratchFolder();
    using demo = startDemo(temporary);
    await demo.untilPrinted("Ctrl-C");
    for (const id of MINIONS) expect(demo.printed.stdout).toContain(`${id}:\n    True`);
    const env = { SALT_CONFIG_DIR: demo.printed.stdout.match(/SALT_CONFIG_DIR=(.*)/)?.[1] };
    const outcome = await run([...BRINE, "exec", "--out=json", "*-db*", "cmd.run", "echo up"], { env });
    expect(printedJson(outcome)).toEqual({ "east-db1": "up", "west-db1": "up" });

    expect(await processesOf(demo)).toHaveLength(1 + DAEMONS);
    expect(readdirSync(temporary)).toHaveLength(1);
    await interrupt(demo);
    expect(await processesOf(demo)).toEqual([]);
    expect(readdirSync(temporary)).toEqual([]);
  });

  test("output that nobody reads any more leaves nothing", async () => {
    const temporary = scratchFolder();
    const piped = ["/bin/sh", "-c", '"$@" | head -n 1; echo ended; kill -STOP $$', "sh", ...BRINE, "demo"];
    using demo = new RunningCommand(piped, { TMPDIR: temporary });
    await demo.untilPrinted("ended");
    await until("its daemons to end", async () => (await processesOf(demo)).length === 0);
    expect(readdirSync(temporary)).toEqual([]);
  });

  test("Ctrl-C while it starts leaves nothing", async () => {
    const temporary = scratchFolder();
    using demo = startDemo(temporary);
    await demo.untilPrinted("Started brine master");
    await interrupt(demo);
    expect(await processesOf(demo)).toEqual([]);
    expect(readdirSync(temporary)).toEqual([]);
  });
});
