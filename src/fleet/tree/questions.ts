/** Questions go down the tree to the master that knows, and are not stored. */
import type { Context } from "../../flow/context.ts";
import type { Link } from "../../link/brine/link.ts";
import type { BrinePeer, Membership } from "../../link/down/brine-peers.ts";
import { PATH_LENGTH_MAX } from "../../link/upward.ts";
import { pack, unpack } from "../../wire/msgpack.ts";
import { checked, type Procedure, type Served } from "../../wire/procedure.ts";
import { Answering } from "./answering.ts";
import { Asking } from "./asking.ts";
import { type Question, Unreachable } from "./question-messages.ts";

export { Unreachable };

const ANSWER_MS_MAX = 20_000;
/** How long a restart in place waits for answers. Some need the minions, who are not heard meanwhile. */
const RESTART_WAIT_MS = 500;

export interface Asker {
  /** The relays that the question has passed, the highest first and this one last. Empty if it was asked here. */
  path: readonly string[];
  /** When the answer is no longer waited for, on the steady clock. */
  deadline: number;
}

export class Questions {
  private readonly served = new Map<string, Served<Asker>>();
  /** The connected relays. One at version 1 has nothing to ask with. Of two links with one id, the later is asked. */
  private readonly below = new Map<string, { asking: Asking | undefined }[]>();
  private readonly above = new Set<Answering>();

  constructor(
    private readonly context: Context,
    private readonly relayId: string | undefined,
  ) {
    const { io, life } = context;
    let waitUntil = 0;
    life.whenStopping(() => {
      if (life.restarting) waitUntil = io.clock.steady() + RESTART_WAIT_MS;
    });
    life.drainUntil(() => io.clock.steady() >= waitUntil || this.above.values().every(({ idle }) => idle));
  }

  answer(served: Served<Asker>): void {
    this.served.set(served.name, served);
  }

  /**
   * `path` leads to a relay at any depth, and is empty for this master. An error in the answer is thrown here.
   * Whoever asks in order to answer passes on its own `asker`, so that it is done in time, and a cycle ends.
   */
  async ask<Args, Answer>(
    path: readonly string[],
    { name, answer }: Procedure<Args, Answer>,
    args: Args,
    asker: Partial<Asker> = {},
  ): Promise<Answer> {
    const { path: passed = [], deadline = this.context.io.clock.steady() + ANSWER_MS_MAX } = asker;
    const packed = await this.route(path, name, pack(args), { path: passed, deadline });
    return checked(answer, unpack(packed), `the answer to ${name}`);
  }

  joined(peer: BrinePeer): Membership {
    if (!peer.relay) return { left() {} };
    const member = { asking: peer.link.hasTreeLanes ? new Asking(this.context, peer) : undefined };
    this.below.getOrInsert(peer.id, []).push(member);
    return {
      carry: () => ({ asked: member.asking?.asked }),
      left: (reason) => {
        const others = this.below.get(peer.id)?.filter((each) => each !== member) ?? [];
        if (others.length > 0) this.below.set(peer.id, others);
        else this.below.delete(peer.id);
        member.asking?.stop(reason);
      },
    };
  }

  joinedMaster(link: Link): () => void {
    const { context, relayId = "" } = this;
    const answering = new Answering(context, link, relayId, ({ onward, name, args, passed, deadline }: Question) => {
      return this.route(onward, name, args, { path: [...passed, relayId], deadline });
    });
    this.above.add(answering);
    return () => {
      answering.stop();
      this.above.delete(answering);
    };
  }

  private async route([next, ...onward]: readonly string[], name: string, args: Buffer, asker: Asker): Promise<Buffer> {
    if (next === undefined) {
      const served = this.served.get(name);
      if (!served) throw new Unreachable(`${this.relayId ?? "this master"} does not know the question ${name}`);
      return pack(await served.run(unpack(args), asker));
    }
    const { path, deadline } = asker;
    if (path.includes(next)) throw new Unreachable(`${next} is both above and below ${this.relayId}`);
    if (path.length + onward.length >= PATH_LENGTH_MAX) throw new Unreachable(`${onward.at(-1) ?? next} is too deep`);
    const member = this.below.get(next)?.at(-1);
    if (!member) throw new Unreachable(`${next} is not connected as a Brine relay`);
    if (!member.asking) throw new Unreachable(`${next} runs an older Brine, which takes no questions`);
    return member.asking.ask({ name, args, passed: [...path], onward, deadline });
  }
}
