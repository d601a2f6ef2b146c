import type { Context } from "../../flow/context.ts";
import { within } from "../../io/timing.ts";
import { messageOf } from "../../observe/message.ts";

const PATIENCE_MS = 10_000;
export const SERVED_OLD = "a file backend failed or was slow, so its last good answers were served";

/** Decides when a backend's last good answer is better than waiting for a new one. */
export class Patience {
  /** A highstate makes dozens of requests in a row, so once one has waited in vain, the next do not wait. */
  private lostUntil = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly context: Pick<Context, "io" | "life" | "warnings">,
    private readonly backend: string,
  ) {}

  async choose<Answer>(fresh: Promise<Answer>, last: Answer | undefined): Promise<Answer> {
    const { io, life, warnings } = this.context;
    const answered = fresh.then((answer) => {
      this.lostUntil = Number.NEGATIVE_INFINITY;
      return answer;
    });
    if (last === undefined) return answered;
    const askedAt = io.clock.steady();
    try {
      return await within(io.clock, askedAt < this.lostUntil ? 0 : PATIENCE_MS, "answer", answered);
    } catch (error) {
      // After a restart in place, the next program can do better.
      if (life.stopping) throw error;
      if (io.clock.steady() - askedAt > PATIENCE_MS / 2) this.lostUntil = io.clock.steady() + PATIENCE_MS;
      warnings.add(SERVED_OLD, { backend: this.backend, cause: messageOf(error) });
      return last;
    }
  }
}
