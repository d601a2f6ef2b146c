import { beforeAll, expect, test } from "bun:test";
import { brineMaster } from "../support/brine-hosts.ts";
import { EventWriter, untilReaders } from "../support/event-writer.ts";
import { RunningCommand } from "../support/running-command.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

describeDaemons("brine events", () => {
  const master = brineMaster({ brine: { memory: "16MiB" } });

  async function startEvents(...args: string[]): Promise<RunningCommand> {
    await untilReaders(master, 0);
    const events = RunningCommand.on(master, "events", args);
    await untilReaders(master, 1);
    return events;
  }

  beforeAll(() => master.start());

  test("prints the tag and the data of each event that matches, up to --count", async () => {
    using events = await startEvents("--count", "2", "app/*", "db");
    using writer = await EventWriter.connect(master);
    for (const tag of ["app/one", "other", "db", "app/late"]) writer.fire(tag, { text: "a\nb" });
    const { code, stdout } = await events.outcome;
    const lines = stdout.trimEnd().split("\n");
    expect(lines.map((line) => line.split("\t")[0])).toEqual(["app/one", "db"]);
    expect(JSON.parse(lines[0]?.split("\t")[1] ?? "")).toEqual({ text: "a\nb", _stamp: expect.any(String) });
    expect(code).toBe(0);
  });

  test("passes no control character from an event to the terminal", async () => {
    using events = await startEvents("--count", "1");
    using writer = await EventWriter.connect(master);
    writer.fire("red\x1b[31m", { text: "\x1b[2J" });
    const { stdout } = await events.outcome;
    expect(stdout).toStartWith("red");
    expect(stdout).not.toContain("\x1b");
  });

  test("says when events were dropped, whatever tags it shows", async () => {
    using events = await startEvents("the/end");
    using writer = await EventWriter.connect(master);
    events.child.kill("SIGSTOP");
    await until("the master to drop some", () => {
      for (let count = 0; count < 20; count++) writer.fire("flood", { filler: "x".repeat(20_000) });
      return master.log().includes("dropped events");
    });
    events.child.kill("SIGCONT");
    await events.untilPrinted("some events were dropped");
    expect(events.printed.stdout).toBe("");
  });

  test("says that the master is away, and goes on when it is back", async () => {
    using events = await startEvents("--count", "1");
    await master.restart();
    await untilReaders(master, 1);
    using writer = await EventWriter.connect(master);
    writer.fire("again");
    const outcome = await events.outcome;
    expect(outcome.stdout).toStartWith("again\t");
    expect(outcome.stderr).toContain("the master is away");
  });

  test("without a master it fails at once, and says so", async () => {
    await master.stop();
    expect(await master.brine("events")).toMatchObject({ code: 1, stderr: expect.stringContaining("is the master") });
  });
});
