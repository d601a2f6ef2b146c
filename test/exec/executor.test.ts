import { expect, test } from "bun:test";
import { Executor } from "../../src/exec/executor.ts";
import type { Minion } from "../../src/exec/match.ts";
import { closeContext, openContext } from "../../src/flow/context.ts";
import { system } from "../../src/io/system.ts";
import type { Store } from "../../src/store/store.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { RecordedLog } from "../observe/recorded-log.ts";
import { Probe } from "../support/probe.ts";

test("a restart that becomes a stop lasts until a command that ignores SIGTERM has been killed", async () => {
  const context = openContext(system, new RecordedLog(), { memory: 1e8, stall_seconds: 60 });
  const probe = new Probe();
  const load = pack({ fun: "cmd.run", arg: [`trap '' TERM; ${probe.heldCommand}`] });
  const publishesAfter = async () => [{ seq: 1, jid: "1", deadline: Number.POSITIVE_INFINITY, load }];
  const store = { id: "store", watch: () => () => {}, lastPublish: async () => 0, publishesAfter };
  await Executor.start(context, store as unknown as Store, { id: "web", grains: {} } as unknown as Minion);
  await probe.untilStarted();
  await context.life.handOver(() => {});
  closeContext(context);

  await context.handover.abandon();
  expect(() => process.kill(probe.runs[0] as number, 0)).toThrow("ESRCH");
}, 60_000);
