import { expect, test } from "bun:test";
import { Delivered, GrainsSender } from "../../src/link/up/grains-sender.ts";
import type { MasterSession } from "../../src/link/up/master-session.ts";
import type { Fields } from "../../src/wire/fields.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { settled } from "../flow/manual-clock.ts";
import { rig } from "../flow/rig.ts";

function sender(answer: () => Promise<void>) {
  const { context, clock, log } = rig();
  const requests: Fields[] = [];
  const askForPillar = (request: Fields) => {
    requests.push(request);
    return answer();
  };
  const session = { address: { name: "master" }, askForPillar } as unknown as MasterSession;
  const grains = new GrainsSender(context, session, pack({ rack: 12 }), new AbortController().signal);
  async function pass(seconds: number): Promise<void> {
    for (let second = 0; second < seconds; second++) await settled().then(() => clock.pass(1000));
    await settled();
  }
  return { grains, requests, pass, log };
}

test("each store gets the grains once", async () => {
  const { grains, requests } = sender(async () => {});
  for (const store of ["first", "first", "second"]) await grains.sendTo(store);
  const sent = requests.map((request) => [request.text("cmd"), request.value("grains")]);
  expect(sent).toEqual(Array(2).fill(["_pillar", { rack: 12 }]));
});

test("a master that does not answer is waited for only so long, and not again", async () => {
  const { grains, requests, pass } = sender(() => new Promise(() => {}));
  let waiting = true;
  void grains.sendTo("slow", 2000).then(() => {
    waiting = false;
  });
  await pass(1);
  expect(waiting).toBe(true);
  await pass(1);
  expect(waiting).toBe(false);
  await grains.sendTo("slow");
  expect(requests).toHaveLength(1);
});

test("a request that fails is tried three times, and then at the next connection", async () => {
  const { grains, requests, pass, log } = sender(() => Promise.reject(new Error("no reply")));
  void grains.sendTo("failing");
  await pass(60);
  expect(requests).toHaveLength(3);
  expect(log.messages).toContain("could not send the grains to a master");
  void grains.sendTo("failing");
  expect(requests).toHaveLength(4);
});

test("after a restart in place, grains go again only if they have changed or had not arrived", async () => {
  const [arrived, onTheirWay] = [sender(async () => {}), sender(() => new Promise(() => {}))];
  await arrived.grains.sendTo("master");
  void onTheirWay.grains.sendTo("master");
  expect(onTheirWay.grains.save()).toBeUndefined();

  const saved = Delivered.parse(arrived.grains.save());
  const [same, changed] = [sender(async () => {}), sender(async () => {})];
  same.grains.restore(saved);
  changed.grains.restore({ ...saved, grains: pack({ rack: 11 }) });
  for (const { grains } of [same, changed]) await grains.sendTo("master");
  expect([same.requests.length, changed.requests.length]).toEqual([0, 1]);
});
