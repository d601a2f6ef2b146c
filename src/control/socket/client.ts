/** A command's connection to the master on its host. Once it has reached the master, it outlasts a restart. */
import { Connection, type ConnectionOwner } from "../../flow/connection.ts";
import type { Io } from "../../io/io.ts";
import { sleep } from "../../io/timing.ts";
import type { Credentials } from "../../jobs/access/credentials.ts";
import { messageOf } from "../../observe/message.ts";
import { takeWithLength, withLength } from "../../wire/frames.ts";
import { pack, unpack } from "../../wire/msgpack.ts";
import { checked, type Procedure } from "../../wire/procedure.ts";
import type { Calling } from "../call.ts";
import {
  type Answers,
  controlSocket,
  GUEST_REQUEST_BYTES_MAX,
  guestSocket,
  type Reply,
  type Request,
  versionFor,
} from "./protocol.ts";

const RETRY_MS = 200;
const AWAY_MS_MAX = 300_000;
/** Well beyond the longest wait that a request asks for. */
const REPLY_MS_MAX = 60_000;
const REPLY_BYTES_MAX = 1024 * 1024 * 1024;

/** A command has no budget to keep. */
export const UNCOUNTED: ConnectionOwner = {
  held() {},
  released() {},
  failed: (connection, error) => connection.close(messageOf(error)),
};

export interface ClientOptions {
  away?(cause: string): void;
  back?(): void;
  /** Without them, the master goes by the command's Unix user. */
  credentials?: Credentials | undefined;
}

export class ControlClient implements Calling {
  private connection: Connection | undefined;
  private closed = false;
  private guest = false;

  constructor(
    private readonly io: Pick<Io, "clock" | "network">,
    private readonly sockDir: string,
    private readonly options: ClientOptions = {},
  ) {}

  /** The request is made anew for each try, so that it can say how much time is left. */
  async ask<Command extends Request["cmd"]>(request: () => Request & { cmd: Command }): Promise<Answers[Command]> {
    const { clock } = this.io;
    let awaySince: number | undefined;
    while (!this.closed) {
      const reply = await this.exchange(request).catch((error): Reply => this.explain(error));
      if ("answer" in reply) {
        if (awaySince !== undefined) this.options.back?.();
        return reply.answer as Answers[Command];
      }
      if (!reply.passing || clock.steady() > (awaySince ?? Number.POSITIVE_INFINITY) + AWAY_MS_MAX) {
        throw new Error(reply.error);
      }
      if (awaySince === undefined && !this.closed) this.options.away?.(reply.error);
      awaySince ??= clock.steady();
      await sleep(clock, RETRY_MS);
    }
    throw new Error("the connection to the master was closed");
  }

  async call<Args, Answer>({ name, answer }: Procedure<Args, Answer>, args: Args): Promise<Answer> {
    return checked(answer, await this.ask(() => ({ cmd: "call", name, args })), `the answer to ${name}`);
  }

  close(): void {
    this.closed = true;
    this.connection?.close("the command has ended");
  }

  private async exchange(request: () => Request): Promise<Reply> {
    const { clock } = this.io;
    if (!this.connection?.open) this.connection = await this.connect();
    const { connection } = this;
    if (this.closed) this.close();
    const { credentials } = this.options;
    const asked = request();
    const packed = pack({ version: versionFor(asked, credentials), credentials, ...asked });
    if (this.guest && packed.length > GUEST_REQUEST_BYTES_MAX) {
      return { error: `only the master's user may send over ${GUEST_REQUEST_BYTES_MAX} bytes`, passing: false };
    }
    const reply = Promise.withResolvers<Reply>();
    connection.protocol = {
      read() {
        const whole = takeWithLength(connection.inbox, REPLY_BYTES_MAX);
        if (whole) reply.resolve(unpack(whole) as Reply);
      },
      closed: (reason) => reply.reject(new Error(reason)),
    };
    if (!connection.open) throw new Error(connection.closeReason);
    connection.send(withLength(packed));
    return reply.promise.finally(clock.after(REPLY_MS_MAX, () => connection.close("it does not answer")));
  }

  private connect(): Promise<Connection> {
    const to = (path: string) => this.io.network.connect({ path }, (pipe) => new Connection(pipe, UNCOUNTED));
    return to(controlSocket(this.sockDir)).catch((error: NodeJS.ErrnoException) => {
      if (error.code !== "EACCES") throw error;
      this.guest = true;
      return to(guestSocket(this.sockDir)).catch(() => Promise.reject(error));
    });
  }

  private explain(error: NodeJS.ErrnoException): Reply {
    if (this.connection) return { error: `the master is away: ${messageOf(error)}`, passing: true };
    const cause =
      error.code === "EACCES"
        ? "only the master's user may, unless it runs with publisher_acl or external_auth"
        : "is brine master or brine syndic running?";
    return { error: `cannot connect to ${controlSocket(this.sockDir)}; ${cause}`, passing: false };
  }
}
