import type { Fields } from "../../wire/fields.ts";

export type Verdict = "accepted" | "pending" | "rejected" | "denied";

/** Decides whose keys are accepted. */
export interface KeyAuthority {
  readonly count: number;
  has(id: string): boolean;
  /** Whether `pem`, which `judge` or `acceptedKey` has seen accepted, still is. */
  holds(id: string, pem: string): boolean;
  acceptedKey(id: string): Promise<string | undefined>;
  /** Files a key that is new. `grains` are those that the peer offers for autosigning. */
  judge(id: string, pem: string, grains?: Fields): Promise<Verdict>;
}
