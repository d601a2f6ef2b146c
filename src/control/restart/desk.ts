/** Takes requests for a restart in place. The program that follows answers the one that led to it. */
import { z } from "zod";
import type { Connection } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import type { Address } from "../../io/io.ts";
import { messageOf } from "../../observe/message.ts";
import { takeWithLength, withLength } from "../../wire/frames.ts";
import { pack, unpack } from "../../wire/msgpack.ts";
import { checked } from "../../wire/procedure.ts";
import { RESTART_VERSION, type RestartReply, RestartRequest, restartSocket } from "./protocol.ts";

const KIND = "restart";
const REQUEST_BYTES_MAX = 4096;

const Asked = z.object({ from: z.string(), pausedAt: z.number(), open: z.number() });
type Asked = z.infer<typeof Asked>;

export interface Restarts {
  role: string;
  version: string;
  /** Rejects unless the installed version could take over. `held` are the addresses that it would be given. */
  rehearse(held: Address[], signal: AbortSignal): Promise<void>;
}

export class RestartDesk {
  private readonly success = Promise.withResolvers<"rehearsed">();
  /** Resolves when the daemon is to hand over. */
  readonly rehearsed = this.success.promise;
  /** The restart that brought this program here, and the command that waits to hear of it. */
  private readonly asked: Asked | undefined;
  private awaiting: Connection | undefined;
  /** Of the restart that is under way. */
  private asker: Connection | undefined;

  constructor(
    private readonly context: Context,
    store: string,
    private readonly restarts: Restarts,
  ) {
    const { handover, connections, links, io, life } = context;
    this.asked = handover.kept(KIND, Asked);
    handover.claim(KIND, z.object({ asking: z.boolean() }), (connection, { asking }) => {
      if (asking) this.awaiting = connection;
      this.serve(connection);
    });
    life.whenStopping(() => {
      const pausedAt = io.clock.now();
      const open = (): number => connections.connections.size + links.connections.size - Number(this.asker?.open);
      handover.keep(KIND, (): Asked => ({ from: restarts.version, pausedAt, open: open() }));
    });
    try {
      context.listen({ path: restartSocket(store, restarts.role) }, (connection) => this.serve(connection));
    } catch (error) {
      context.log.warn({ cause: messageOf(error) }, "brine restart will not find this daemon");
    }
  }

  /** Call once the connections that were handed over go on. */
  report(woken: number): void {
    const { asked, awaiting, context } = this;
    if (!asked) return;
    const kept = woken - Number(awaiting !== undefined);
    const pause_ms = Math.round(context.io.clock.now() - asked.pausedAt);
    const restarted = { from: asked.from, to: this.restarts.version, kept, closed: asked.open - kept, pause_ms };
    context.log.info(restarted, "restarted in place");
    if (awaiting) answer(awaiting, restarted);
  }

  private serve(connection: Connection): void {
    connection.protocol = {
      read: () => {
        const packed = takeWithLength(connection.inbox, REQUEST_BYTES_MAX);
        if (!packed) return;
        const { version } = checked(RestartRequest, unpack(packed), "a request for a restart");
        const error = this.refusalOf(version);
        if (error) answer(connection, { error });
        else void this.rehearse(connection);
      },
      save: () => ({ kind: KIND, state: { asking: connection === this.asker } }),
    };
  }

  private refusalOf(version: number): string | undefined {
    if (version > RESTART_VERSION) return "the daemon is too old for this command; stop and start it";
    if (this.asker) return "another restart is under way";
    return this.context.life.stopping ? "the daemon is stopping" : undefined;
  }

  private async rehearse(asker: Connection): Promise<void> {
    const { handover, life, log } = this.context;
    this.asker = asker;
    try {
      await this.restarts.rehearse(handover.doors.addresses, life.stopped);
      this.success.resolve("rehearsed");
    } catch (error) {
      this.asker = undefined;
      if (life.stopping) return;
      const cause = messageOf(error);
      log.warn({ cause }, "did not restart, because the installed version would not start");
      answer(asker, { error: `the installed version would not start, so the running one goes on:\n${cause}` });
    }
  }
}

function answer(connection: Connection, reply: RestartReply): void {
  connection.send(withLength(pack(reply)));
}
