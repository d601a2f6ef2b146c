import { ENTRY_BYTES } from "../../flow/budget.ts";
import type { Context } from "../../flow/context.ts";
import { LaneQueue } from "../../link/brine/lane-queue.ts";
import type { Link } from "../../link/brine/link.ts";
import { parse } from "../../link/brine/messages.ts";
import { pack } from "../../wire/msgpack.ts";
import { failureOf, OPEN_QUESTIONS_MAX, Question, Unreachable } from "./question-messages.ts";

/** An answer this small may tell of something that was done, and so is sent even when the queue is full. */
const SMALL_ANSWER_BYTES = 4096;

/** The lower end of the questions on one link. */
export class Answering {
  private readonly queue: LaneQueue;
  /** The numbers of the questions that are being worked on. */
  private readonly working = new Set<number>();

  constructor(
    private readonly context: Context,
    private readonly link: Link,
    private readonly relayId: string,
    private readonly answer: (question: Question) => Promise<Buffer>,
  ) {
    this.queue = new LaneQueue(context, link, "answers");
    link.use("questions", {
      message: (message) => {
        // What is not acknowledged goes to the next program.
        if (context.life.restarting) return;
        const question = parse(Question, message, "a master's question");
        link.acknowledge("questions", 1, []);
        void this.reply(question, message.length + ENTRY_BYTES);
      },
      leaving: () => {
        const failure = failureOf(new Unreachable(`${relayId} was restarted before it had the answer`));
        for (const number of this.working) link.trySend("answers", { message: pack({ number, failure }), sent() {} });
      },
    });
  }

  get idle(): boolean {
    return this.working.size === 0 && this.queue.length === 0;
  }

  stop(): void {
    this.queue.stop();
  }

  private async reply(question: Question, bytes: number): Promise<void> {
    // The master has given up on that many, or does not read. It finds out by its own time limit.
    if (this.queue.length >= OPEN_QUESTIONS_MAX) {
      return this.context.warnings.add("left questions unanswered, because the master does not take the answers");
    }
    const outcome = await this.work(question, bytes).then(
      (answer) => ({ answer }),
      (error) => ({ failure: failureOf(error) }),
    );
    this.queue.add(pack({ number: question.number, ...outcome }));
  }

  private async work(question: Question, bytes: number): Promise<Buffer> {
    const { relayId, link } = this;
    const quota = this.context.budget.quotas.questions;
    const busy = (): Error => new Unreachable(`${relayId} cannot answer now: too many questions are waiting`);
    if (this.working.size >= OPEN_QUESTIONS_MAX || quota.full) throw busy();
    if (question.deadline <= this.context.io.clock.steady()) throw new Unreachable(`${relayId} was asked too late`);

    this.working.add(question.number);
    // The question is counted only once it has been passed on, or it could leave no room for itself.
    const answering = this.answer(question);
    quota.take(bytes);
    const answer = await answering.finally(() => {
      this.working.delete(question.number);
      quota.give(bytes);
    });
    if (answer.length > link.itemBytesMax)
      throw new Error(`the answer of ${relayId} is larger than brine.memory allows`);
    if (answer.length > SMALL_ANSWER_BYTES && quota.full) throw busy();
    return answer;
  }
}
