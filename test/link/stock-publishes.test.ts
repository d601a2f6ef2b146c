import { expect, test } from "bun:test";
import type { IncomingJob } from "../../src/link/up/job-receiver.ts";
import type { MasterSession } from "../../src/link/up/master-session.ts";
import { StockPublishes } from "../../src/link/up/stock-publishes.ts";
import { Cipher, KEY_BYTES } from "../../src/wire/cipher.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { settled } from "../flow/manual-clock.ts";
import { rig } from "../flow/rig.ts";

const shared = new Cipher(Buffer.alloc(KEY_BYTES, 1).toString("base64"));
const credentials = { masterKey: { verify: () => true }, shared: [shared] };
const session = { address: { name: "top" }, credentials } as unknown as MasterSession;

const envelopeOf = (jid: string): Buffer => pack({ load: shared.seal(pack({ jid })), sig: Buffer.of(1) });

/** Its store fails on the job with this jid. */
function program(failing?: string) {
  const { context } = rig();
  const stored: string[] = [];
  const publishes = new StockPublishes(context, session, async (_master, jobs: IncomingJob[]) => {
    if (jobs.some(({ jid }) => jid === failing)) throw new Error("the disk is failing");
    stored.push(...jobs.map(({ jid }) => jid));
    return jobs.map(() => true);
  });
  async function arrive(jid: string): Promise<void> {
    publishes.add(envelopeOf(jid));
    await settled();
  }
  return { context, publishes, stored, arrive };
}

test("publishes that are not stored at a restart in place are stored by the next program, in order", async () => {
  const [last, next] = [program("opened"), program()];
  for (const jid of ["stored", "opened", "waiting"]) await last.arrive(jid);
  Object.assign(last.context.life, { stopping: true, restarting: true });
  await last.arrive("late");
  for (const publish of last.publishes.save()) next.publishes.queue(publish);
  await settled();
  expect([last.stored, next.stored]).toEqual([["stored"], ["opened", "waiting", "late"]]);
  expect(next.context.budget.quotas["uplink.jobs"].bytes).toBe(0);
});
