import type { Cancel, Clock } from "../io/io.ts";

const RETRY_MS = 500;

/**
 * Runs `step` after each `wake`, never twice at once, and again for as long as it returns true.
 * A step that fails is tried again shortly, so no failure is final.
 */
export class Pump {
  private running = false;
  private wanted = false;
  private stopped = false;
  private cancelRetry: Cancel | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly step: () => Promise<boolean>,
    private readonly failed: (error: unknown) => void,
  ) {}

  get idle(): boolean {
    return !this.running && (this.stopped || !this.wanted);
  }

  wake(): void {
    this.wanted = true;
    if (!this.running && !this.cancelRetry) void this.run();
  }

  stop(): void {
    this.stopped = true;
    this.cancelRetry?.();
  }

  private async run(): Promise<void> {
    this.running = true;
    this.cancelRetry = undefined;
    try {
      while (this.wanted && !this.stopped) {
        this.wanted = false;
        if (await this.step()) this.wanted = true;
      }
    } catch (error) {
      if (this.stopped) return;
      this.wanted = true;
      this.cancelRetry = this.clock.after(RETRY_MS, () => void this.run());
      this.failed(error);
    } finally {
      this.running = false;
    }
  }
}
