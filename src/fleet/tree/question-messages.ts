/** A question and its reply on a link. Arguments and answers stay packed, so a relay between passes them on unread. */
import { z } from "zod";
import { PATH_LENGTH_MAX } from "../../link/upward.ts";
import { messageOf } from "../../observe/message.ts";
import { PeerError } from "../../wire/peer-error.ts";

/** On one link, at either end. */
export const OPEN_QUESTIONS_MAX = 1024;
const MESSAGE_CHARS_MAX = 4000;

/** The relay is away, does not answer in time, or is not a Brine that takes questions. */
export class Unreachable extends Error {
  override readonly name = "Unreachable";
}

const bytes = z.instanceof(Buffer);
const relays = z.array(z.string()).max(PATH_LENGTH_MAX);

export const Question = z.object({
  number: z.int(),
  name: z.string(),
  args: bytes,
  /** The relays before the receiver, and those after it. */
  passed: relays,
  onward: relays,
  /** On the receiver's clock. */
  deadline: z.number(),
});
export type Question = z.infer<typeof Question>;

const Failure = z.object({ kind: z.string(), message: z.string() });
export type Failure = z.infer<typeof Failure>;

export const Reply = z.union([
  z.object({ number: z.int(), answer: bytes }),
  z.object({ number: z.int(), failure: Failure }),
]);

export function failureOf(error: unknown): Failure {
  const kind = error instanceof Unreachable ? "unreachable" : error instanceof PeerError ? "input" : "other";
  return { kind, message: messageOf(error).slice(0, MESSAGE_CHARS_MAX) };
}

export function errorOf({ kind, message }: Failure): Error {
  const Kind = kind === "unreachable" ? Unreachable : kind === "input" ? PeerError : Error;
  return new Kind(message.slice(0, MESSAGE_CHARS_MAX));
}
