import { ENTRY_BYTES } from "../../flow/budget.ts";
import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import type { Link } from "./link.ts";

/** Questions or answers that wait for their lane's credit. They are counted in the "questions" queue. */
export class LaneQueue {
  private readonly waiting = new Set<Buffer>();
  private readonly pump: Pump;

  constructor(
    private readonly context: Context,
    private readonly link: Link,
    lane: "questions" | "answers",
  ) {
    this.pump = context.life.passingPump(`sending ${lane}`, async () => {
      await link.sendFrom(lane, async () => {
        const [message] = this.waiting;
        return message && { message, sent: () => this.withdraw(message) };
      });
      return this.waiting.size > 0 && link.hasCredit(lane);
    });
    link.use(lane, { acknowledged: () => this.pump.wake() });
  }

  get length(): number {
    return this.waiting.size;
  }

  add(message: Buffer): void {
    if (!this.link.connection.open) return;
    this.context.budget.quotas.questions.take(message.length + ENTRY_BYTES);
    this.waiting.add(message);
    this.pump.wake();
  }

  /** Does nothing for a message that has gone. */
  withdraw(message: Buffer): void {
    if (this.waiting.delete(message)) this.context.budget.quotas.questions.give(message.length + ENTRY_BYTES);
  }

  stop(): void {
    this.pump.stop();
    for (const message of this.waiting) this.withdraw(message);
  }
}
