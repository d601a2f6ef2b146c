import { expect, test } from "bun:test";
import type { Decided, Reactions } from "../../../src/control/reactor/reactions.ts";
import { decisionIn, StoredLane } from "../../../src/control/reactor/stored-lane.ts";
import type { Context } from "../../../src/flow/context.ts";
import type { JobEvent } from "../../../src/jobs/job-follower.ts";
import type { Store } from "../../../src/store/store.ts";
import { pack } from "../../../src/wire/msgpack.ts";

const DECIDED: Decided[] = [
  { form: "local", id: "job", fun: "test.ping", jid: "1", load: pack({}), timeout: undefined },
  { form: "runner", id: "run", fun: "manage.up", jid: "2", arg: pack([]), ifNamed: undefined },
];
const event = (seq: number) => ({ seq, tag: "salt/job/0/ret/web" }) as JobEvent;

/** A daemon on `disk`. One that `dies` does so as it begins to act. */
function daemon(disk: { record?: Buffer }, dies = false) {
  const seen = { started: [] as string[], failed: [] as unknown[] };
  const reactions = {
    decide: async () => DECIDED,
    async act(_: string, actions: Decided[]) {
      if (dies) throw new Error("killed");
      seen.started.push(...actions.map(({ jid }) => jid));
    },
    fail: (about: object) => seen.failed.push(about),
  } as unknown as Reactions;
  const putRecords = async (_: string, [record]: [string, Buffer][]) => Object.assign(disk, { record: record?.[1] });
  const [context, store] = [{ life: {} } as Context, { putRecords } as unknown as Store];
  return { seen, lane: new StoredLane(context, store, "rule", reactions, disk.record && decisionIn(disk.record)) };
}

test("after a crash between deciding and acting, the job keeps its jid and the runner is reported", async () => {
  const disk = {};
  await expect(daemon(disk, true).lane.take(event(5), [])).rejects.toThrow("killed");
  const { lane, seen } = daemon(disk);
  await lane.recover();
  await lane.take(event(5), []);
  expect(seen).toMatchObject({ started: ["1"], failed: [{ id: "run", jid: "2" }] });
});

test("after a crash that the cursor did not survive, only later events are acted on", async () => {
  const disk = {};
  await daemon(disk).lane.take(event(5), []);
  const { lane, seen } = daemon(disk);
  await lane.recover();
  for (const seq of [4, 5, 6]) await lane.take(event(seq), []);
  expect(seen).toEqual({ started: ["1", "2"], failed: [] });
});

test("a decision of a newer Brine is refused", () => {
  expect(() => decisionIn(pack({ version: 2 }))).toThrow("from a newer Brine");
});
