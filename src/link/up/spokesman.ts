import { z } from "zod";

/** An event with which a relay steers a stock master's `salt` command. It is never stored. */
export const Remark = z.object({
  tag: z.string(),
  data: z.record(z.string(), z.unknown()),
  /** The master also fires it behind this prefix. */
  pretag: z.string().optional(),
});
export type Remark = z.infer<typeof Remark>;

/** What a relay says to one stock master beside its outbox, and when. It outlives their connections. */
export interface Spokesman {
  /** Calls `wake` when there is something to do. */
  watch(wake: () => void): () => void;
  /** Whether it names this job's minions, so that the job's forecasts need not be sent. */
  follows(jid: string): boolean;
  /** Resolves, within a second, once the remarks that must precede these jobs' returns are queued. */
  announced(jids: Iterable<string>): Promise<unknown>;
  /** Hands over the first remarks, which have one prefix. They stay queued if `send` throws. False if there are none. */
  speak(send: (remarks: Remark[]) => Promise<unknown>): Promise<boolean>;
  /** The master has so many of the first remarks, which the last program sent. */
  spoken(count: number): void;
  /** Whether this return must wait for the job's others. */
  defers(jid: string, minion: string): boolean;
  /** Whether, since the last call, a return has ceased to be deferred. */
  takeRecall(): boolean;
  /** Names this moment, for `delivered`. */
  mark(): number;
  /** The master has every return that was stored before `mark`. */
  delivered(mark: number): void;
}
