import { expect, test } from "bun:test";
import type { Context } from "../../src/flow/context.ts";
import { clock } from "../../src/io/clock.ts";
import { type ProbeParts, Probes } from "../../src/jobs/inquiry/probes.ts";
import type { Plan } from "../../src/jobs/plan.ts";
import type { NewPublish } from "../../src/store/store.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";

const FLEET = Array.from({ length: 1000 }, (_, index) => `m${index}`);

/** The whole fleet answers, as on ZeroMQ it would to a glob. */
async function probe(count: number, plan: Partial<Plan> = {}) {
  const sent: NewPublish[] = [];
  const returns = FLEET.map((minion) => ({ minion, body: pack({}) }));
  const parts = {
    keys: { count: FLEET.length },
    store: { addPublish: async (publish: NewPublish) => sent.push(publish) },
    forecaster: { planOfProbe: (asked: Set<string>) => ({ minions: [...asked], olderRelays: [], ...plan }) },
    source: { follow: async () => ({ returns, cursor: 1, more: false }) },
    newJid: () => "1",
  };
  const probes = new Probes({ io: { clock }, life: {} } as unknown as Context, "root", parts as unknown as ProbeParts);
  const answers = await probes.ask(FLEET.slice(0, count), pack({ fun: "saltutil.find_job", arg: ["0"] }), 60_000);
  return { targets: sent.map(({ load }) => (unpack(load) as { tgt: unknown }).tgt), heard: [...answers.keys()] };
}

test("a question to most of a large fleet names nobody, and only those who were meant are heard", async () => {
  expect(await probe(500)).toEqual({ targets: ["*"], heard: FLEET.slice(0, 500) });
});

test("a question names its minions if they are the fewer, or if it also goes to relays", async () => {
  expect((await probe(499)).targets).toEqual([FLEET.slice(0, 499)]);
  expect((await probe(1000, { syndics: true })).targets).toEqual([FLEET]);
  expect((await probe(1000, { olderRelays: ["old"] })).targets).toEqual([FLEET]);
});
