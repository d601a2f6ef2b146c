import type { Numbered } from "../../store/store.ts";
import type { Terms } from "../terms.ts";

export interface IncomingJob extends Numbered {
  jid: string;
  /** The packed publish, which has not been checked. */
  load: Buffer;
  /** On our steady clock. */
  deadline: number;
  /** Only a Brine master sends these. */
  terms?: Terms | undefined;
}

/** Resolves, once the jobs are on disk, with whether each was taken. It may be repeated if it fails. */
export type JobReceiver = (upstream: string, jobs: IncomingJob[]) => Promise<boolean[]>;

/** A connection to a master, for as long as it lasts. */
export interface Upstream {
  /** A standby has no connection: another name leads to the same Brine master. */
  readonly kind: "brine" | "stock" | "standby";
  /** Resolves with the reason. */
  readonly ended: Promise<string>;
  /** Whether nothing is on its way, in either direction. */
  readonly idle: boolean;
}
