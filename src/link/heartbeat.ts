import type { Connection } from "../flow/connection.ts";
import type { Cancel, Clock } from "../io/io.ts";
import { every } from "../io/timing.ts";

const BEATS_OF_SILENCE = 4;

/** Closes a connection that has gone silent. It counts beats, not time, so a pause of our own accuses nobody. */
export class Heartbeat {
  readonly stop: Cancel;
  private silentBeats = 0;

  /** `beat` is told how many beats have passed since the peer was last heard. */
  constructor(clock: Clock, beatMs: number, connection: Connection, beat: (silentBeats: number) => void) {
    this.stop = every(clock, beatMs, () => {
      if (++this.silentBeats >= BEATS_OF_SILENCE) connection.close(`nothing came for ${BEATS_OF_SILENCE} heartbeats`);
      else if (!connection.congested) beat(this.silentBeats);
    });
  }

  heard(): void {
    this.silentBeats = 0;
  }
}
