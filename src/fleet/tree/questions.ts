/** Questions go down the tree to the master that knows, and are not stored. */
import type { Context } from "../../flow/context.ts";
import type { BrinePeer, Membership } from "../../link/down/brine-peers.ts";
import type { Procedure, Served } from "../../wire/procedure.ts";

/** The relay is away, does not answer in time, or is not a Brine that takes questions. */
export class Unreachable extends Error {
  override readonly name = "Unreachable";
}

export interface Asker {
  /** The relays that the question has passed, the highest first and this one last. Empty if it was asked here. */
  path: readonly string[];
}

export class Questions {
  private readonly served = new Map<string, Served<Asker>>();

  constructor(_context: Context, _relayId: string | undefined) {}

  answer(served: Served<Asker>): void {
    this.served.set(served.name, served);
  }

  /** `path` leads to a relay at any depth, and is empty for this master. An error in the answer is thrown here. */
  async ask<Args, Answer>(path: readonly string[], question: Procedure<Args, Answer>, args: Args): Promise<Answer> {
    const served = path.length === 0 && this.served.get(question.name);
    if (!served) throw new Unreachable(`${path.at(-1)} takes no questions`);
    return (await served.run(args, { path: [] })) as Answer;
  }

  joined(_peer: BrinePeer): Membership {
    return { left() {} };
  }
}
