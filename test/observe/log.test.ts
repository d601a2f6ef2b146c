import { expect, test } from "bun:test";
import { join } from "node:path";
import { messageOf } from "../../src/observe/message.ts";

// The kill shows that a line is written before the call returns.
const PROGRAM = `
  const { openLog } = await import(${JSON.stringify(join(import.meta.dir, "../../src/observe/log.ts"))});
  const log = await openLog("info");
  log.debug("hidden");
  log.info({ peer: "a\\nb" }, "connected");
  log.error({ err: new Error("broken") }, "failed");
  process.kill(process.pid, "SIGKILL");
`;

test("off a terminal, the log is JSON lines on standard error", () => {
  const { stdout, stderr } = Bun.spawnSync([process.execPath, "-e", PROGRAM]);
  const time = expect.stringMatching(/^\d{4}-\d\d-\d\dT.*Z$/);
  expect(Bun.JSONL.parse(String(stderr))).toEqual([
    { level: "info", time, peer: "a\nb", msg: "connected" },
    {
      level: "error",
      time,
      err: expect.objectContaining({ message: "broken", stack: expect.any(String) }),
      msg: "failed",
    },
  ]);
  expect(String(stdout)).toBe("");
});

test("on a terminal, it is for people to read", async () => {
  let screen = "";
  const closed = Promise.withResolvers<void>();
  const child = Bun.spawn([process.execPath, "-e", PROGRAM], {
    terminal: {
      data(_terminal, bytes) {
        screen += Buffer.from(bytes).toString();
      },
      exit: () => closed.resolve(),
    },
  });
  await Promise.all([child.exited, closed.promise]);
  child.terminal?.close();
  expect(Bun.stripANSI(screen)).toMatch(/^\[\d\d:\d\d:\d\d\] INFO: connected .*\n\[.*\] ERROR: failed/s);
});

test("anything that is thrown has a message", () => {
  expect([new Error("broken"), "text", undefined].map(messageOf)).toEqual(["broken", "text", "undefined"]);
});
