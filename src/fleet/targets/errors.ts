import { PeerError } from "../../wire/peer-error.ts";

/** A target that is malformed. The message points at the mistake. */
export class TargetError extends PeerError {}

/** A mistake that a stock minion takes for "no match", so that the rest of a compound target still counts. */
export class FalseTerm extends TargetError {}

/** Only the minion can tell: Salt's releases disagree, or Brine cannot reproduce them. */
export class Unjudgeable extends Error {}

const QUOTED_MAX = 100;

/** Backslashes stay single, so that a pattern reads as it was typed. */
export function quoted(text: string): string {
  const shown = text.slice(0, QUOTED_MAX).replace(/\p{Cc}/gu, "\ufffd");
  return `"${shown}${text.length > QUOTED_MAX ? "..." : ""}"`;
}
