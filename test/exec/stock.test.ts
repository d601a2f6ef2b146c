import { beforeAll, expect, test } from "bun:test";
import { parseJobArguments } from "../../src/cli/job-arguments.ts";
import { callFunction } from "../../src/exec/functions.ts";
import { collectGrains } from "../../src/exec/grains.ts";
import { processes } from "../../src/io/processes.ts";
import { unpack } from "../../src/wire/msgpack.ts";
import { startJob } from "../support/jobs.ts";
import { MasterHost } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { describeWithSalt } from "../support/suite.ts";

const RELEASE = "3008.4";

const JOBS = [
  ["test.ping"],
  ["test.echo", "text={a: [1]}"],
  ["no.such"],
  ["saltutil.find_job", "20250101120000123456"],
  ["cmd.run", "echo ' a'; echo b >&2; echo; exit 3"],
  ["cmd.run", "exit 3", "ignore_retcode=True"],
  ["cmd.run", "kill -9 $$"],
  ["cmd.run", "printf 'a\\377b'; pwd"],
  ["cmd.run", "echo $0 $PWD $A $LC_TIME", "cwd=/usr", "env={A: true}", "shell=/bin/sh"],
  ["cmd.run", "pwd", "/no/such/folder"],
  ["cmd.run", "sleep 600", "timeout=1"],
];

await describeWithSalt("beside a stock minion", [RELEASE], () => {
  let master: MasterHost;

  beforeAll(async () => {
    master = await new MasterHost({ software: RELEASE }).start();
    await new MinionHost({ id: "web", software: RELEASE, master }).start();
  });

  async function onStock(job: string[]): Promise<Record<string, unknown>> {
    using bus = await master.events();
    const jid = await startJob(master, ["web", ...job]);
    return (await bus.waitFor(`salt/job/${jid}/ret/web`)).data;
  }

  test.each(JOBS.map((job) => [job]))("%j has the same outcome", async (job) => {
    const [name = "", ...words] = job;
    const context = {
      processes,
      grains: {},
      outputBytesMax: 1e6,
      signal: new AbortController().signal,
      id: "web",
      runningJob: () => undefined,
      runningJobs: () => [],
      cachedReturn: async () => "",
    };
    const { return: value, retcode, success, out } = await onStock(job);
    const ours: unknown = await callFunction(name, unpack(parseJobArguments(words)) as unknown[], context);
    expect(ours).toEqual({ return: value, retcode, success, out });
  });

  test("grains have the same values", async () => {
    const { pid: _pid, brineversion: _version, ...ours } = await collectGrains("web", {});
    const stock = (await onStock(["grains.items"])).return as Record<string, unknown>;
    expect(ours).toEqual(Object.fromEntries(Object.keys(ours).map((name) => [name, stock[name]])));
  });
});
