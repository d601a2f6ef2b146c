/** Opens each request and hands it to its command. There is one fixed table before sign-in, and one after. */
import { ENTRY_BYTES } from "../../flow/budget.ts";
import type { Connection } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { runSliced } from "../../flow/sliced.ts";
import { Turns } from "../../flow/turns.ts";
import type { Cipher } from "../../wire/cipher.ts";
import { Fields } from "../../wire/fields.ts";
import { pack, packBytes } from "../../wire/msgpack.ts";
import { LARGE_BYTES } from "../../wire/parts.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { PROTOCOL_VERSION } from "../salt-protocol.ts";
import type { BrinePeers } from "./brine-peers.ts";
import type { Line, Requests } from "./request-connection.ts";
import type { Sender } from "./sender.ts";
import type { Opened, Sessions } from "./sessions.ts";
import type { SignIns } from "./sign-ins.ts";

/** Makes a minion sign in again. */
const BAD_LOAD = pack("bad load");
/** Silence would block the minion's queue. */
const UNKNOWN_COMMAND = pack({});
const KEPT_BYTES_MAX = 4096;
const SIGN_IN_BYTES_MAX = 64 * 1024;

/** Resolves to the packed reply. One that throws leaves the request unanswered. */
export type SealedHandler = (load: Fields, sender: string) => Promise<Buffer>;
/** `isAwaited` turns false once the minion has given up. */
export type PillarHandler = (load: Fields, sender: string, isAwaited: () => boolean) => Promise<Buffer>;
export type ClearHandler = (load: Fields) => Promise<Buffer>;

export interface Commands {
  sealed: ReadonlyMap<string, SealedHandler>;
  clear: ReadonlyMap<string, ClearHandler>;
  /** Resolves to the packed pillar. */
  pillar: PillarHandler;
}

const slowHandlers = new WeakSet<SealedHandler>();

/** Marks a handler that may wait long, as for Salt's workers. Like pillar, it then never stops the reading of returns. */
export function slow(handler: SealedHandler): SealedHandler {
  slowHandlers.add(handler);
  return handler;
}

type Reply = (body: Buffer) => void;

interface Request {
  envelope: Fields;
  line: Line;
  connection: Connection;
  sender: Sender;
  reply: Reply;
}

const isLarge = (envelope: Fields): boolean => envelope.packed.length > LARGE_BYTES;

/**
 * A request is held twice: sealed and open. Counted so, 50 MB would fill the queue, and nobody's requests would be read
 * until it was stored. So the sealed bytes of a large one go on counting against its connection.
 */
const heldBytes = (envelope: Fields): number => (isLarge(envelope) ? 1 : 2) * envelope.packed.length + ENTRY_BYTES;

function sealing(cipher: Cipher, nonce: string | undefined, reply: Reply): Reply {
  return (packed) => reply(packBytes(cipher.seal(packed, nonce)));
}

export class Router implements Requests {
  readonly inFlight = { count: 0 };
  /** Two large requests at once could fill the queue of requests. */
  private readonly largeTurns: Turns;

  constructor(
    private readonly context: Context,
    private readonly parts: { sessions: Sessions; signIns: SignIns; peers: BrinePeers },
    private readonly commands: Commands,
  ) {
    this.largeTurns = new Turns(context.budget.quotas.requests.bytesMax / 2);
  }

  serve(body: Buffer, line: Line, sender: Sender, reply: Reply): Promise<void> | undefined {
    const { connection } = line;
    const envelope = new Fields(body, "a request's envelope");
    if (envelope.text("enc") === "clear") return this.serveClear(envelope, connection, reply);
    const sealed = envelope.needBytes("load");
    const { sessions } = this.parts;
    const request = { envelope, line, connection, sender, reply };
    if (isLarge(envelope)) return this.serveLarge(request, sealed);
    const found = this.sessionOf(request);
    if (!(found instanceof Promise)) return this.serveSealed(request, found && sessions.open(found, sealed));
    return this.context.budget.quotas.requests
      .during(heldBytes(envelope), () => found)
      .then((session) => this.serveSealed(request, session && sessions.open(session, sealed)));
  }

  private sessionOf({ envelope, connection }: Request): ReturnType<Sessions["find"]> | undefined {
    return this.versionOf(envelope, connection) ? this.parts.sessions.find(envelope.needText("id")) : undefined;
  }

  private async serveLarge(request: Request, sealed: Buffer): Promise<void> {
    const { io, budget } = this.context;
    const { envelope, line, connection } = request;
    const turn = this.largeTurns.request(heldBytes(envelope));
    // The inbox gives these bytes back only when the read is over.
    await Promise.resolve();
    connection.hold(sealed.length);
    try {
      // Nothing counts the bytes of a closed connection, so they may not wait.
      if (turn.waiting && connection.open) await Promise.race([turn.granted, line.untilClosed()]);
      if (turn.waiting) return;
      const opened = await budget.quotas.requests.during(heldBytes(envelope), async () => {
        const session = await this.sessionOf(request);
        return session && runSliced(io.clock, this.parts.sessions.openInSlices(session, sealed));
      });
      const serving = this.serveSealed(request, opened);
      if (opened && this.isSlow(opened.load.text("cmd") ?? "")) turn.end();
      await serving;
    } finally {
      connection.hold(-sealed.length);
      turn.end();
    }
  }

  private isSlow(command: string): boolean {
    const handler = this.commands.sealed.get(command);
    return command === "_pillar" || (handler !== undefined && slowHandlers.has(handler));
  }

  private serveSealed(request: Request, opened: Opened | undefined): Promise<void> | undefined {
    const { envelope, sender, reply } = request;
    if (!opened) return void reply(BAD_LOAD);
    const { session, load } = opened;
    const command = load.text("cmd") ?? "";
    if (command === "_pillar") return this.servePillar(request, opened);
    const replySealed = sealing(opened.cipher, load.text("nonce"), reply);
    if (command === "_syndic_return" && load.has("brine")) return this.upgrade(request, opened, replySealed);
    sender.requested(session.id, command, load);
    const handler = this.commands.sealed.get(command);
    if (!handler) return void replySealed(this.unsupported(command, session.id));
    if (slowHandlers.has(handler))
      return this.amongContent(heldBytes(envelope), () => handler(load, session.id), replySealed);
    // Kept through their commits, a thousand state returns made the heap grow by hundreds of megabytes.
    if (envelope.packed.length > KEPT_BYTES_MAX && !isLarge(envelope)) request.line.letGo(envelope.packed);
    return this.replyWith(handler(load, session.id), heldBytes(envelope), replySealed);
  }

  /** This alone waits for the commit, so the rest of a request is garbage before a collection can move it. */
  private async replyWith(answer: Promise<Buffer>, bytes: number, reply: Reply): Promise<void> {
    const { requests } = this.context.budget.quotas;
    requests.take(bytes);
    try {
      reply(await answer);
    } finally {
      requests.give(bytes);
    }
  }

  private upgrade({ envelope, connection, sender }: Request, opened: Opened, reply: Reply): Promise<void> {
    sender.ended("it became a Brine link");
    const welcome = () => this.parts.peers.welcome(opened, connection, reply);
    return this.context.budget.quotas.requests.during(heldBytes(envelope), welcome);
  }

  private servePillar({ envelope, connection, reply }: Request, { session, load }: Opened): Promise<void> {
    const { signIns } = this.parts;
    const bytes = heldBytes(envelope);
    const compile = () => this.commands.pillar(load, session.id, () => signIns.isAwaited(connection));
    return this.amongContent(bytes, compile, (pillar) => {
      const seal = () => signIns.sealPillar(session, envelope, load, pillar, connection);
      return this.amongSignIns(bytes + pillar.length, seal, reply);
    });
  }

  private async amongContent(bytes: number, answer: () => Promise<Buffer>, next: (body: Buffer) => unknown) {
    const quota = this.context.budget.quotas.content;
    if (quota.full)
      return this.context.warnings.add("left requests for pillar or files unanswered, because too many are waiting");
    await next(await quota.during(bytes, answer));
  }

  private unsupported(command: string, id: string): Buffer {
    // Every Salt 3008 minion sends this as it starts.
    if (command === "_register_resources") return UNKNOWN_COMMAND;
    this.context.warnings.add("minions made requests that Brine does not support", { id, cmd: command.slice(0, 100) });
    return UNKNOWN_COMMAND;
  }

  private async serveClear(envelope: Fields, connection: Connection, reply: Reply): Promise<void> {
    const load = envelope.needFields("load");
    const command = load.needText("cmd");
    const bytes = envelope.packed.length + ENTRY_BYTES;
    if (command === "_auth") {
      if (bytes > SIGN_IN_BYTES_MAX) throw new PeerError(`a sign-in is larger than ${SIGN_IN_BYTES_MAX} bytes`);
      if (!this.versionOf(envelope, connection, load.text("id"))) return reply(BAD_LOAD);
      return this.amongSignIns(bytes, () => this.parts.signIns.signIn(load, connection), reply);
    }
    if (command === "ping") return reply(load.packed);
    const handler = this.commands.clear.get(command);
    if (!handler) return reply(UNKNOWN_COMMAND);
    reply(await this.context.budget.quotas.requests.during(bytes, () => handler(load)));
  }

  /** These wait for RSA in a queue of their own, so that a storm of them never stops the reading of returns. */
  private async amongSignIns(bytes: number, answer: () => Promise<Buffer | undefined>, reply: Reply): Promise<void> {
    const quota = this.context.budget.quotas["sign-ins"];
    if (quota.full) return this.context.warnings.add("left sign-ins unanswered, because too many are waiting");
    const body = await quota.during(bytes, answer);
    if (body) reply(body);
  }

  /** Zero for a version that is too old. */
  private versionOf(envelope: Fields, connection: Connection, id?: string): number {
    const version = envelope.number("version") ?? 0;
    if (version >= PROTOCOL_VERSION) return version;
    const details = { id: id?.slice(0, 255), peer: connection.pipe.remote, version };
    this.context.warnings.add(
      `refused peers that speak a protocol before version ${PROTOCOL_VERSION}; upgrade their Salt`,
      details,
    );
    return 0;
  }
}
