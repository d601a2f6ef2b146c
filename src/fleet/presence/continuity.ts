/**
 * Presence through a restart in place. The connections that were kept enter themselves again, and nobody comes or goes
 * meanwhile. What was inferred from the order of past closes is not kept, but whoever was in doubt stays so.
 */
import { z } from "zod";
import type { Context } from "../../flow/context.ts";
import type { Peer } from "./peer.ts";
import { type Register, ROLES } from "./register.ts";
import type { Warming } from "./warming.ts";

const KEPT_AS = "presence";
const State = z.object({
  /** What is left of the warming after a plain start. */
  warmingMs: z.number(),
  doubted: z.array(z.object({ id: z.string(), role: z.enum(ROLES) })),
});
type State = z.infer<typeof State>;

export class Continuity {
  private readonly kept: State | undefined;

  constructor(
    private readonly context: Pick<Context, "io" | "handover">,
    private readonly register: Register,
    private readonly warming: Warming,
  ) {
    this.kept = context.handover.kept(KEPT_AS, State);
    context.handover.keep(KEPT_AS, () => this.save());
  }

  /** For a peer that was up when the last run ended. Says whether it still counts as up. */
  presume(peer: Peer): boolean {
    if (!this.kept) return false;
    peer.up = true;
    peer.changedAt = this.context.io.clock.steady();
    this.register.presumed.add(peer);
    return true;
  }

  /** Call once the records are loaded. */
  begin(): void {
    const { kept } = this;
    if (kept) this.context.handover.whenClaimed(() => this.settle(kept));
    else this.warming.begin();
  }

  private settle({ warmingMs, doubted }: State): void {
    const { register } = this;
    const presumed = [...register.presumed];
    register.presumed.clear();
    for (const { id } of presumed) register.refresh(id, "its connection closed during a restart of the master");
    for (const { id, role } of doubted) {
      const peer = register.find(id, role);
      if (peer && !peer.up && !register.doubtAbout(peer)) register.sites.castOff(peer);
    }
    this.warming.begin(warmingMs);
  }

  private save(): State {
    const { register, warming } = this;
    const doubted = register.all().filter((peer) => !peer.up && register.doubtAbout(peer));
    return {
      warmingMs: warming.active ? warming.until - this.context.io.clock.steady() : 0,
      doubted: doubted.map(({ id, role }) => ({ id, role })),
    };
  }
}
