export interface Turn {
  readonly granted: Promise<void>;
  readonly waiting: boolean;
  /** Ends the turn, or the wait for it. It may be called again. */
  end(): void;
}

/**
 * Lets large messages through a few at a time, in the order they asked. Were all to start at once, each would hold
 * part of a queue, and none would have room to finish.
 */
export class Turns {
  private bytes = 0;
  private readonly waiting = new Map<Turn, { bytes: number; grant(): void }>();

  constructor(private readonly bytesMax: number) {}

  request(bytes: number): Turn {
    const { promise, resolve } = Promise.withResolvers<void>();
    let held = 0;
    const turn = {
      granted: promise,
      waiting: true,
      end: () => {
        this.waiting.delete(turn);
        this.bytes -= held;
        held = 0;
        this.grantNext();
      },
    };
    const grant = (): void => {
      turn.waiting = false;
      held = bytes;
      this.bytes += bytes;
      resolve();
    };
    this.waiting.set(turn, { bytes, grant });
    this.grantNext();
    return turn;
  }

  private grantNext(): void {
    for (const [turn, { bytes, grant }] of this.waiting) {
      if (this.bytes > 0 && this.bytes + bytes > this.bytesMax) return;
      this.waiting.delete(turn);
      grant();
    }
  }
}
