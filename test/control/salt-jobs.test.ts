import { beforeAll, expect, test } from "bun:test";
import { jobFolder } from "../../src/control/salt/job-folder.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { AskingMinion } from "../support/asking-minion.ts";
import { brineMaster } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";

const jidOf = (number: number): string => `202601010000000000${String(number).padStart(2, "0")}`;

describeDaemons("the jobs in Salt's job cache", () => {
  const master = brineMaster();
  const run = (...args: string[]) => master.runner([...args, "--out=json"]);

  function leave(number: number, files: Record<string, Buffer | string> = {}): void {
    const jid = jidOf(number);
    const load = { jid, fun: "test.arg", arg: [], tgt: "*", key: "secret", kwargs: { password: "secret" } };
    writeFiles(jobFolder({ cachedir: master.cacheDir, hash_type: "sha256" }, jid), { ".load.p": pack(load), ...files });
  }

  beforeAll(async () => {
    for (let number = 10; number < 30; number++) leave(number);
    leave(1, {
      ".minions.p": pack(["a", "late"]),
      ".minions.syndic.p": pack(["bare", "gone"]),
      "a/return.p": pack({ return: 1, retcode: 0 }),
      "a/out.p": pack("txt"),
      "bare/return.p": pack(2),
    });
    leave(2, { ".load.p": "damaged" });
    leave(3, { ".brine": "" });
    await master.start();
  });

  test("a job that ran through the swap has the returns of both", async () => {
    const late = await AskingMinion.signIn(master, "late");
    await late.ask({ cmd: "_return", jid: jidOf(1), fun: "test.arg", fun_args: [], return: 3 });
    const outcome = await run("jobs.list_job", jidOf(1));
    expect(printedJson(outcome)).toMatchObject({
      Target: "*",
      Minions: ["a", "bare", "gone", "late"],
      Result: { a: { return: 1, out: "txt" }, bare: { return: 2 }, late: { return: 3 } },
      Absent: { gone: expect.any(String) },
    });
    expect(outcome.stdout).not.toContain("secret");
  });

  test("a list that is cut short has the newest", async () => {
    const outcome = await run("jobs.list_jobs", "limit=3");
    expect(Object.keys(printedJson(outcome))).toEqual([27, 28, 29].map(jidOf));
    expect(outcome.stderr).toContain("only the newest 3");
  });

  test("a damaged record is an error by itself, and spoils no list", async () => {
    expect((await run("jobs.lookup_jid", jidOf(2))).stderr).toContain(".load.p is damaged");
    expect(Object.keys(printedJson(await run("jobs.list_jobs", `end_time=${jidOf(10)}`)))).toEqual([1, 10].map(jidOf));
  });
});
