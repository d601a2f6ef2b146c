import { identityFor } from "../../bench/swarm/identities.ts";
import { endpointOf, NoReply, SealedClient } from "../../bench/swarm/sealed-client.ts";
import { pack, packMap, unpack } from "../../src/wire/msgpack.ts";
import type { MasterHost } from "./master-host.ts";
import { writeFiles } from "./scratch.ts";

type Load = Record<string, unknown>;

/** A minion that takes no jobs. It is for requests about the mine and peers, which may go unanswered. */
export class AskingMinion {
  private constructor(
    readonly id: string,
    private readonly client: SealedClient,
  ) {}

  static async preAccept({ pkiDir }: MasterHost, ids: string[]): Promise<void> {
    const { pem } = (await identityFor(0)).keys.public;
    writeFiles(pkiDir, Object.fromEntries(ids.map((id) => [`minions/${id}`, pem])));
  }

  static async signIn(host: MasterHost, id: string): Promise<AskingMinion> {
    return new AskingMinion(id, await SealedClient.at(endpointOf(host), id));
  }

  /** Undefined if the connection closes, or `giveUp` resolves, first. */
  async askPacked(load: Load, packed: Record<string, Buffer> = {}, giveUp?: Promise<unknown>) {
    try {
      const open = await this.client.sendAlone(packMap(load, packed), giveUp);
      return await open().catch(() => pack("not sealed for this request"));
    } catch (error) {
      if (error instanceof NoReply) return undefined;
      throw error;
    }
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
