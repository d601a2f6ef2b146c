import type { Upstream } from "./job-receiver.ts";

export interface UplinkStatus {
  master: string;
  state: "connecting" | Upstream["kind"];
  /** Why the last connection ended, or the last try failed. */
  cause: string | undefined;
}
