import { expect, test } from "bun:test";
import { closeContext } from "../../src/flow/context.ts";
import { settled } from "./manual-clock.ts";
import { ADDRESS, rig } from "./rig.ts";

test("stopping refuses new work, drains, and then cleans up in reverse, one at a time", async () => {
  const { clock, context } = rig();
  const { life } = context;
  const story: string[] = [];
  let idle = false;
  life.whenStopped(() => story.push("older"));
  life.whenStopped(() => settled().then(() => story.push("newer")));
  life.whenStopping(() => story.push(`refused, stopping ${life.stopping}`));
  life.drainUntil(() => true);
  life.drainUntil(() => idle);

  const ending = life.end();
  clock.pass(1000);
  await settled();
  story.push("idle");
  idle = true;
  clock.pass(100);
  await ending;
  expect(story).toEqual(["refused, stopping true", "idle", "newer", "older"]);
});

test("a part that never drains holds a stop up for five seconds", async () => {
  const { clock, context } = rig();
  let ended = false;
  context.life.drainUntil(() => false);
  context.life.whenStopped(() => {
    ended = true;
  });
  const ending = context.life.end();
  clock.pass(4900);
  await settled();
  expect(ended).toBe(false);
  clock.pass(100);
  await ending;
  expect(ended).toBe(true);
});

test("a cleanup that fails is warned of, and the rest still run", async () => {
  const { context, log } = rig();
  context.life.whenStopped(() => log.info("cleaned"));
  context.life.whenStopped(() => Promise.reject(new Error("stuck")));
  await context.life.end();
  expect(log.lines).toMatchObject([{ level: "warn", cause: "stuck" }, { message: "cleaned" }]);
});

test("a stopped daemon leaves no timer, listener or connection, and no warning unwritten", async () => {
  const { clock, context, log, listeners, accept } = rig();
  const { connection } = accept();
  let ticks = 0;
  context.listen(ADDRESS, () => {});
  context.life.every(400, () => ticks++);
  context.life.pump("sending", () => Promise.reject(new Error("no route"))).wake();
  await settled();
  clock.pass(900);
  await settled();
  expect([ticks, listeners.size]).toEqual([2, 1]);

  await context.life.end();
  closeContext(context);
  expect([clock.timers.size, listeners.size, connection.open]).toEqual([0, 0, false]);
  const warning = { message: "sending failed, and will be tried again", cause: "no route", count: 1 };
  expect(log.lines).toMatchObject([warning, warning]);
});
