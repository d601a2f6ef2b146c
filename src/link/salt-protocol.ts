/** What both ends of Salt's request channel must agree on. */
import { createHash } from "node:crypto";
import type { Cipher } from "../wire/cipher.ts";

/** Version 3 gave each minion a key of its own. Before it, any minion could speak as any other. */
export const PROTOCOL_VERSION = 3;

/** A minion's `tok` is its X9.31 signature of this. */
export const TOKEN_MESSAGE = Buffer.from("salt");

/** What a sign-in reply's inner `sig` signs. */
export const sharedKeyDigest = (shared: Cipher): Buffer =>
  Buffer.from(createHash("sha256").update(shared.keyString).digest("hex"));

export const TIMEOUT_MS_MAX = 365 * 86_400_000;

/** For a caller's timeout, which can be any float. Each stock syndic on the way takes a second off, down to nothing. */
export const deliveryMs = (seconds: number): number => Math.min(Math.max(seconds * 1000 || 0, 2000), TIMEOUT_MS_MAX);
