/** What a receiver lets its peers send ahead of its commits. It comes out of the "links" queue. */
import type { Context } from "../../flow/context.ts";
import { LINK_LANES } from "./messages.ts";
import { CREDIT_MAX } from "./sizes.ts";

const CREDIT_MIN = 64 * 1024;
/** With the credit, this covers 300 Mbit/s through 200 ms of delay and commit. */
const LOAN_MAX = 7 * 1024 * 1024;

/** For every lane. The links share a quota, so each gets less as there are more. */
export function creditToGive({ links }: Context): number {
  const share = links.quota.bytesMax / (2 * LINK_LANES.length * (links.connections.size + 1));
  return Math.floor(Math.min(CREDIT_MAX, Math.max(CREDIT_MIN, share)));
}

/** Most lanes are idle, so a quarter of the quota is lent to the busy ones, in equal shares at most. */
export class Lender {
  private readonly loans = new Map<object, number>();
  private readonly bytesMax: number;
  private lentBytes = 0;

  constructor({ links }: Pick<Context, "links">) {
    this.bytesMax = links.quota.bytesMax / 4;
  }

  /** Gives the lane's new loan, which is what it wants as far as there is room. */
  lend(lane: object, wantedBytes: number): number {
    this.recall(lane);
    const share = this.bytesMax / (this.loans.size + 1);
    const bytes = Math.floor(Math.min(wantedBytes, LOAN_MAX, share, this.bytesMax - this.lentBytes));
    this.loans.set(lane, bytes);
    this.lentBytes += bytes;
    return bytes;
  }

  recall(lane: object): void {
    this.lentBytes -= this.loans.get(lane) ?? 0;
    this.loans.delete(lane);
  }
}
