import type { Context } from "../../flow/context.ts";
import { LaneQueue } from "../../link/brine/lane-queue.ts";
import { parse } from "../../link/brine/messages.ts";
import type { BrinePeer } from "../../link/down/brine-peers.ts";
import { pack } from "../../wire/msgpack.ts";
import { errorOf, OPEN_QUESTIONS_MAX, type Question, Reply, Unreachable } from "./question-messages.ts";

/** The relay gets this much of the time left, so that it can still say which relay below it was silent. */
const SHARE_PASSED_ON = 0.9;

/** The upper end of the questions on one link. */
export class Asking {
  /** It goes on through a restart in place, or a late answer could be taken for that to a new question. */
  asked: number;
  private readonly open = new Map<number, PromiseWithResolvers<Buffer>>();
  private readonly queue: LaneQueue;

  constructor(
    private readonly context: Context,
    private readonly peer: Pick<BrinePeer, "id" | "link" | "carried">,
  ) {
    const { link, carried } = peer;
    this.asked = carried?.asked ?? 0;
    this.queue = new LaneQueue(context, link, "questions");
    link.use("answers", {
      message: (message) => {
        const reply = parse(Reply, message, "a relay's answer");
        link.acknowledge("answers", 1, []);
        const waiting = this.open.get(reply.number);
        if ("answer" in reply) waiting?.resolve(reply.answer);
        else waiting?.reject(errorOf(reply.failure));
      },
    });
  }

  /** The deadline is on our own clock. Resolves to the packed answer. */
  async ask(question: Omit<Question, "number">): Promise<Buffer> {
    const { io, budget } = this.context;
    const { id, link } = this.peer;
    const now = io.clock.steady();
    const leftMs = question.deadline - now;
    if (leftMs <= 0) throw new Unreachable(`no time is left to ask ${id}`);
    if (this.open.size >= OPEN_QUESTIONS_MAX || budget.quotas.questions.full) {
      throw new Unreachable(`${id} cannot be asked now: too many questions are waiting`);
    }
    const number = ++this.asked;
    const message = pack({ ...question, number, deadline: link.onPeerClock(now + leftMs * SHARE_PASSED_ON) });
    if (message.length > link.itemBytesMax) throw new Error(`a question for ${id} is larger than brine.memory allows`);

    const reply = Promise.withResolvers<Buffer>();
    const cancel = io.clock.after(leftMs, () => {
      reply.reject(new Unreachable(`${id} did not answer within ${Math.round(leftMs / 100) / 10} s`));
    });
    this.open.set(number, reply);
    this.queue.add(message);
    try {
      return await reply.promise;
    } finally {
      cancel();
      this.open.delete(number);
      this.queue.withdraw(message);
    }
  }

  stop(reason: string): void {
    this.queue.stop();
    for (const { reject } of this.open.values()) reject(new Unreachable(`${this.peer.id} went away: ${reason}`));
  }
}
