/** The minion with the large return. It has its own process, since sealing 50 MB would hold up minions beside it. */
import { createCipheriv, createHash } from "node:crypto";
import { Daemon } from "../../test/support/daemon.ts";
import type { MasterHost } from "../../test/support/master-host.ts";
import type { Transport } from "../../test/support/releases.ts";
import { until } from "../../test/support/until.ts";
import { Swarm } from "../swarm/swarm.ts";

const PREFIX = "large";
const READY = "signed in";
const POLL_MS = 5;

export const SENDER = `${PREFIX}-0`;
/** The swarm leaves this function running, so the sender can answer in its own way. */
export const LARGE_FUNCTION = "swarm.hold";

/** Text that never repeats, so that a part that is lost, doubled or out of place cannot go unseen. */
export function largeText(seed: string, bytes: number): string {
  const stream = createCipheriv("aes-256-ctr", createHash("sha256").update(seed).digest(), Buffer.alloc(16));
  return stream
    .update(Buffer.alloc(Math.ceil(bytes / 2)))
    .toString("hex")
    .slice(0, bytes);
}

/** It answers each `LARGE_FUNCTION` with the `largeText` of the job's jid. */
export async function startSender(master: MasterHost, bytes: number): Promise<Daemon> {
  const argv = [process.execPath, import.meta.path, String(master.retPort), master.transport, String(bytes)];
  const sender = new Daemon(SENDER, argv, `${master.root}/sender.log`);
  await until(`${SENDER} to sign in`, () => sender.log().includes(READY));
  return sender;
}

async function answerJobs(port: number, transport: Transport, bytes: number): Promise<never> {
  const { ledger, minions } = await Swarm.start({
    port,
    transport,
    minions: 1,
    prefix: PREFIX,
    replySeconds: [60, 60],
  });
  console.log(READY);
  for (const answered = new Set<string>(); ; await Bun.sleep(POLL_MS)) {
    const jid = ledger.jids.find((each) => ledger.job(each)?.fun === LARGE_FUNCTION && !answered.has(each));
    if (jid === undefined) continue;
    answered.add(jid);
    const outcome = { return: largeText(jid, bytes), retcode: 0, success: true };
    await minions[0]?.send([{ cmd: "_return", jid, fun: LARGE_FUNCTION, fun_args: [], ...outcome }]);
  }
}

if (import.meta.main) {
  const [port, transport, bytes] = process.argv.slice(2);
  await answerJobs(Number(port), transport as Transport, Number(bytes));
}
