/** Gathers the ids whose whereabouts may have changed, and tells of each once. */
import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import { sleep } from "../../io/timing.ts";
import type { Peer } from "./peer.ts";
import type { Doubts } from "./sites.ts";
import { inSlices } from "./slices.ts";

/** A process's connections close within this time, and then make one change. */
const GATHER_MS = 20;

export interface ChangeParts {
  /** Every accepted id. */
  ids(): Iterable<string>;
  /** Whether it is up in every role, which no stranger can change. */
  isUp(id: string): boolean;
  tell(id: string): void;
}

export class Changes implements Doubts {
  private ids = new Set<string>();
  private groups = new Set<ReadonlySet<Peer>>();
  private everyone = false;
  private readonly telling: Pump;

  constructor(
    private readonly context: Pick<Context, "io" | "life">,
    private readonly parts: ChangeParts,
  ) {
    this.telling = context.life.pump("telling who came and went", () => this.tell());
  }

  add(id: string): void {
    this.ids.add(id);
    this.telling.wake();
  }

  doubted(peers: ReadonlySet<Peer>): void {
    this.groups.add(peers);
    this.telling.wake();
  }

  doubtedAll(): void {
    this.everyone = true;
    this.telling.wake();
  }

  private async tell(): Promise<boolean> {
    const { io, life } = this.context;
    if (this.ids.size + this.groups.size === 0 && !this.everyone) return false;
    await sleep(io.clock, GATHER_MS, life.stopped);
    const { ids, groups, everyone, parts } = this;
    this.ids = new Set();
    this.groups = new Set();
    this.everyone = false;
    const doubted = groups.values().flatMap((peers) => peers.values());
    await inSlices(io.clock, doubted, (peer) => peer.up || ids.add(peer.id));
    if (everyone) await inSlices(io.clock, parts.ids(), (id) => parts.isUp(id) || ids.add(id));
    await inSlices(io.clock, ids, (id) => life.stopping || parts.tell(id));
    return false;
  }
}
