/**
 * Salt's sealed requests to one master, stock or Brine. They travel on connections of their own, as a stock minion's
 * do, so they wait behind no return, hold none up, and need nothing of the link's version.
 */
import type { Context } from "../../flow/context.ts";
import { Gate } from "../../flow/gate.ts";
import type { Cancel } from "../../io/io.ts";
import { within } from "../../io/timing.ts";
import { Fields } from "../../wire/fields.ts";
import type { MasterSession } from "./master-session.ts";
import type { RequestClient } from "./request-client.ts";
import type { UplinkStatus } from "./status.ts";

const CONNECTIONS_MAX = 8;
const IDLE_MS_MAX = 10_000;

export class Asker {
  private readonly gate = new Gate(CONNECTIONS_MAX);
  private readonly open = new Set<RequestClient>();
  private readonly idle = new Map<RequestClient, Cancel>();

  constructor(
    private readonly context: Context,
    private readonly session: MasterSession,
    readonly status: Readonly<UplinkStatus>,
  ) {
    context.life.whenStopping(() => this.hangUp("the daemon is stopping"));
  }

  /**
   * `load` is a packed map with a `cmd`; this host's id and proof are added. Resolves to the packed reply. It is not
   * tried again after a failure, and fails at once while the master is known to be away.
   */
  ask(load: Buffer, timeoutMs: number): Promise<Buffer> {
    const { clock } = this.context.io;
    const deadline = clock.steady() + timeoutMs;
    const reply = this.gate.run(() => this.send(new Fields(load, "a request"), deadline - clock.steady()));
    return within(clock, timeoutMs, `reply from ${this.status.master}`, reply);
  }

  /** Fails whatever is on its way. */
  hangUp(reason: string): void {
    for (const { connection } of this.open) connection.close(reason);
  }

  private async send(load: Fields, timeoutMs: number): Promise<Buffer> {
    const { master, state, cause } = this.status;
    if (this.context.life.stopping) throw new Error("the daemon is stopping");
    if (state === "connecting" && cause !== undefined) throw new Error(`${master} is away: ${cause}`);
    if (timeoutMs <= 0) throw new Error(`too many requests are waiting for ${master}`);
    const client = this.takeIdle() ?? (await this.connect());
    try {
      return (await this.session.ask(client, load, timeoutMs)).reply;
    } finally {
      if (client.connection.open) this.putIdle(client);
    }
  }

  private async connect(): Promise<RequestClient> {
    const client = await this.session.connect(this.context.budget.messageBytesMax);
    this.open.add(client);
    void client.ended.then(() => {
      this.open.delete(client);
      this.wake(client);
    });
    return client;
  }

  private putIdle(client: RequestClient): void {
    const close = (): void => client.connection.close("it was idle");
    this.idle.set(client, this.context.io.clock.after(IDLE_MS_MAX, close));
  }

  private takeIdle(): RequestClient | undefined {
    const client = this.idle.keys().find(({ connection }) => connection.open);
    if (client) this.wake(client);
    return client;
  }

  private wake(client: RequestClient): void {
    this.idle.get(client)?.();
    this.idle.delete(client);
  }
}

/** The masters of a relay or minion, in the order of its config. */
export class MastersAbove {
  /** A relay serves its minions before its uplinks have started. */
  constructor(readonly each: Promise<Asker[]>) {}

  /** Asks one master after another until one replies. Each gets `timeoutMs`. */
  async ask(load: Buffer, timeoutMs: number): Promise<Buffer> {
    let failure: unknown;
    for (const master of await this.each) {
      try {
        return await master.ask(load, timeoutMs);
      } catch (error) {
        failure ??= error;
      }
    }
    throw failure;
  }
}
