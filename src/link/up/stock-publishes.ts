/** A stock master's publishes, from its socket to the store. It cannot be asked to wait, or to send one again. */
import { z } from "zod";
import { ENTRY_BYTES } from "../../flow/budget.ts";
import type { Context } from "../../flow/context.ts";
import { Fifo } from "../../flow/fifo.ts";
import type { Pump } from "../../flow/pump.ts";
import { messageOf } from "../../observe/message.ts";
import { Fields } from "../../wire/fields.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { signingHash } from "../../wire/public-key.ts";
import { deliveryMs } from "../salt-protocol.ts";
import type { IncomingJob, JobReceiver } from "./job-receiver.ts";
import type { Credentials, MasterSession } from "./master-session.ts";

/** Only a master with `order_masters` says how long its caller waits. */
const TIMEOUT_SECONDS_DEFAULT = 10;
/** A change of key must cost no job, and the caller waits this much longer than it says. */
const SIGN_IN_ALLOWANCE_MS = 5000;
/** How long a publish waits for the sign-in that brings its key. */
const KEY_WAIT_MS_MAX = 60_000;
const JOBS_PER_COMMIT = 100;

export const Waiting = z.object({ envelope: z.instanceof(Buffer), arrivedAt: z.number() });
type Waiting = z.infer<typeof Waiting>;

export class StockPublishes {
  private readonly waiting = new Fifo<Waiting>();
  private opened: { job: IncomingJob; from: Waiting }[] = [];
  private openedBytes = 0;
  private storing = false;
  private readonly pump: Pump;

  constructor(
    private readonly context: Context,
    private readonly session: MasterSession,
    private readonly receive: JobReceiver,
  ) {
    this.pump = context.life.pump("taking a job from a stock master", () => this.step());
    context.life.drainUntil(() => !(context.life.restarting && this.storing));
  }

  get idle(): boolean {
    return this.pump.idle;
  }

  add(envelope: Buffer): void {
    const { budget, life, io } = this.context;
    if (budget.quotas["uplink.jobs"].full) this.refuse('the "uplink.jobs" queue is full');
    else if (life.stopping && !life.restarting) this.refuse("the daemon is stopping");
    else this.queue({ envelope, arrivedAt: io.clock.steady() });
  }

  queue(publish: Waiting): void {
    this.context.budget.quotas["uplink.jobs"].take(publish.envelope.length + ENTRY_BYTES);
    this.waiting.push(publish);
    this.pump.wake();
  }

  /** Those that are not known to be stored. The store takes none twice. */
  save(): Waiting[] {
    return [...this.opened.map(({ from }) => from), ...this.waiting];
  }

  private async step(): Promise<boolean> {
    const { waiting } = this;
    if (this.context.life.restarting) return false;
    for (
      let next = waiting.at(waiting.first);
      next && this.opened.length < JOBS_PER_COMMIT;
      next = waiting.at(waiting.first)
    ) {
      try {
        this.opened.push({ job: await this.open(next), from: next });
      } catch (error) {
        const mayPass =
          !(error instanceof PeerError) && this.context.io.clock.steady() < next.arrivedAt + KEY_WAIT_MS_MAX;
        if (mayPass && this.opened.length > 0) break;
        if (mayPass) throw error;
        this.refuse(messageOf(error));
      }
      waiting.shift();
      this.openedBytes += next.envelope.length + ENTRY_BYTES;
    }
    if (this.context.life.restarting) return false;
    if (this.opened.length > 0) await this.store(this.opened.map(({ job }) => job));
    this.context.budget.quotas["uplink.jobs"].give(this.openedBytes);
    this.opened = [];
    this.openedBytes = 0;
    return waiting.length > 0;
  }

  private async store(jobs: IncomingJob[]): Promise<void> {
    this.storing = true;
    try {
      await this.receive(this.session.address.name, jobs);
    } finally {
      this.storing = false;
    }
  }

  /** The signature comes first, so that only the master can cause a sign-in. */
  private async open({ envelope: packed, arrivedAt }: Waiting): Promise<IncomingJob> {
    const envelope = new Fields(packed, "a publish");
    const sealed = envelope.needBytes("load");
    const credentials = this.session.credentials ?? (await this.session.signIn());
    const signature = envelope.bytes("sig");
    const hash = signingHash(envelope.text("sig_algo"));
    if (!signature) throw new PeerError("a publish is not signed; set sign_pub_messages: True on the master");
    if (!hash || !credentials.masterKey.verify(hash, sealed, signature)) {
      throw new PeerError("a publish does not bear the master's signature");
    }
    const plain = unseal(credentials, sealed) ?? unseal(await this.session.signIn(), sealed);
    if (!plain) throw new PeerError("a publish is sealed with a key that the master no longer hands out");
    const load = new Fields(plain, "a publish");
    const since = Math.min(this.context.io.clock.steady(), arrivedAt + SIGN_IN_ALLOWANCE_MS);
    const deadline = since + deliveryMs(load.number("to") ?? TIMEOUT_SECONDS_DEFAULT);
    return { jid: load.needText("jid"), load: plain, deadline };
  }

  private refuse(cause: string): void {
    this.context.warnings.add("refused jobs from a master", { master: this.session.address.name, cause });
  }
}

function unseal({ shared }: Credentials, sealed: Buffer): Buffer | undefined {
  return shared
    .values()
    .map((cipher) => cipher.open(sealed))
    .find(Boolean);
}
