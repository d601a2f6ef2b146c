/** A minion that asks for its pillar, and opens it. Like a stock one, it uses a new connection each time. */
import { pack, unpack } from "../../src/wire/msgpack.ts";
import type { Endpoint } from "./channel.ts";
import { type Reply, SealedClient } from "./sealed-client.ts";

const PLAIN = {
  cmd: "_pillar",
  ver: "2",
  grains: {},
  saltenv: null,
  pillarenv: null,
  pillar_override: {},
  extra_minion_data: {},
};

export class PillarClient {
  private constructor(
    readonly id: string,
    private readonly client: SealedClient,
  ) {}

  /** `index` picks the key. */
  static async signIn(endpoint: Endpoint, id: string, index = 0): Promise<PillarClient> {
    return new PillarClient(id, await SealedClient.at(endpoint, id, index));
  }

  askSealed(choices: object = {}): Promise<Reply> {
    return this.client.sendAlone(pack({ ...PLAIN, ...choices }));
  }

  async ask(choices: object = {}): Promise<Record<string, unknown>> {
    const open = await this.askSealed(choices);
    return unpack(await open()) as Record<string, unknown>;
  }

  /** Any other request. */
  async request(load: object): Promise<unknown> {
    return unpack(await this.client.request(load));
  }
}
