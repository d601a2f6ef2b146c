import { envelopeFor, joinMaps, newNonce } from "../../bench/swarm/envelopes.ts";
import { type Identity, identityFor } from "../../bench/swarm/identities.ts";
import { Requester } from "../../bench/swarm/requester.ts";
import { Master, type Session } from "../../bench/swarm/sign-in.ts";
import { bytesOf } from "../../src/wire/fields.ts";
import { pack, packMap, unpack } from "../../src/wire/msgpack.ts";
import type { MasterHost } from "./master-host.ts";
import { LOOPBACK } from "./ports.ts";
import { writeFiles } from "./scratch.ts";

const REPLY_MS = 120_000;

type Load = Record<string, unknown>;

/** A minion that takes no jobs. It makes any request, each on a connection of its own, and shows the reply. */
export class AskingMinion {
  private constructor(
    readonly id: string,
    private readonly master: Master,
    private readonly identity: Identity,
    private readonly session: Session,
  ) {}

  static async preAccept({ pkiDir }: MasterHost, ids: string[]): Promise<void> {
    const { pem } = (await identityFor(0)).keys.public;
    writeFiles(pkiDir, Object.fromEntries(ids.map((id) => [`minions/${id}`, pem])));
  }

  static async signIn({ retPort, transport }: MasterHost, id: string): Promise<AskingMinion> {
    const master = new Master({ address: { host: LOOPBACK, port: retPort }, transport });
    const identity = await identityFor(0);
    return new AskingMinion(id, master, identity, await master.signIn(new Requester(master.endpoint), id, identity));
  }

  /** Undefined if the connection closes, or `giveUp` resolves, first. */
  async askPacked(load: Load, packed: Record<string, Buffer> = {}, giveUp?: Promise<unknown>) {
    const { id, master, session, identity } = this;
    const nonce = newNonce();
    const own = packMap({ id, ...load, nonce, ts: Math.floor(Date.now() / 1000) }, packed);
    const envelope = envelopeFor(master.endpoint.transport, id)(session.cipher.seal(joinMaps(own, identity.proof)));
    const requester = new Requester(master.endpoint);
    const asking = requester.askUnlessClosed(envelope, REPLY_MS);
    const reply = await Promise.race([asking, ...(giveUp ? [giveUp.then(() => undefined)] : [])]);
    requester.close();
    return reply && (session.cipher.open(bytesOf(reply) ?? reply, nonce) ?? pack("not sealed for this request"));
  }

  async ask(load: Load, giveUp?: Promise<unknown>): Promise<unknown> {
    const reply = await this.askPacked(load, {}, giveUp);
    return reply && unpack(reply);
  }

  send(data: Load): Promise<unknown> {
    return this.ask({ cmd: "_mine", data });
  }

  get(tgt: unknown, fun: unknown, tgt_type = "glob", giveUp?: Promise<unknown>): Promise<unknown> {
    return this.ask({ cmd: "_mine_get", tgt, fun, tgt_type }, giveUp);
  }

  /** The master notes them, as it does at any request for pillar. */
  async showGrains(grains: Load): Promise<void> {
    await this.ask({ cmd: "_pillar", grains, saltenv: null, pillarenv: null, pillar_override: {}, ver: "2" });
  }
}

/** As a minion wraps a mine value that has an `allow_tgt`. */
export const allowedTo = (allow_tgt: unknown, allow_tgt_type: string | undefined, value: unknown) => ({
  __data__: value,
  __saltmine_acl__: 1,
  allow_tgt,
  ...(allow_tgt_type && { allow_tgt_type }),
});
