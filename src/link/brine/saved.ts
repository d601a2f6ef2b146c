/** A link as one program hands it to the next. The peer takes no part, so it may be of any version. */
import { z } from "zod";
import type { Clock } from "../../io/io.ts";
import type { OwnGreeting } from "./greeting.ts";
import { LINK_LANES, Offer, Welcome } from "./messages.ts";

const CLOCK_STEP_MS_MAX = 100;
/** What the peer was told, and relies on. */
const PROMISED = ["store", "heartbeat_ms", "item_bytes", "zstd"] as const;

const count = z.number().nonnegative();
const bytes = z.instanceof(Buffer);
const byLane = <Lane extends z.ZodType>(lane: Lane) => z.array(z.tuple([z.enum(LINK_LANES), lane]));

const SavedCipher = z.object({ key: bytes, frames: count });
export type SavedCipher = z.infer<typeof SavedCipher>;

const SavedPacer = z.object({ sentBytes: count, arrivedBytes: count });
export type SavedPacer = z.infer<typeof SavedPacer>;

const SavedOutgoing = z.object({
  /** The size of each message that is not acknowledged. */
  inFlight: z.array(count),
  unsent: z.array(z.object({ rest: z.array(bytes), bytes: count, stage: z.enum(["unasked", "asked", "free"]) })),
});
export type SavedOutgoing = z.infer<typeof SavedOutgoing>;

const SavedIncoming = z.object({
  /** Messages that are not acknowledged. They are delivered again, and the store skips what it has. */
  held: z.array(bytes),
  chunks: z.array(bytes),
  asked: z.object({ bytes: count, granted: z.boolean() }).optional(),
  creditMax: count,
});
export type SavedIncoming = z.infer<typeof SavedIncoming>;

const SavedSender = z.object({ credit: count, pacer: SavedPacer.optional(), lanes: byLane(SavedOutgoing) });
export type SavedSender = z.infer<typeof SavedSender>;

const SavedReceiver = z.object({ arrivedBytes: count, lanes: byLane(SavedIncoming) });
export type SavedReceiver = z.infer<typeof SavedReceiver>;

export const SavedLink = z.object({
  offer: Offer,
  welcome: Welcome,
  ciphers: z.object({ sending: SavedCipher, receiving: SavedCipher }),
  traffic: z.object({
    sender: SavedSender,
    receiver: SavedReceiver,
    peerClockLead: z.number().optional(),
    peerRelease: z.string().optional(),
    clockSkew: z.number(),
  }),
});
export type SavedLink = z.infer<typeof SavedLink>;

/** How far the wall clock has been stepped since the program began. */
export const clockSkew = (clock: Clock): number => clock.now() - clock.steady();

/** Why the link cannot go on in this program, which would greet with `now` where the last one gave `given`. */
export function obstacleTo({ traffic }: SavedLink, given: OwnGreeting, now: OwnGreeting, clock: Clock) {
  if (given.version > now.version) return "this release does not speak the version of its link";
  if (PROMISED.some((field) => given[field] !== now[field])) return "the settings of its link have changed";
  // A steady clock starts from the wall clock, and each end gives deadlines on the other's.
  const stepped = Math.abs(traffic.clockSkew - clockSkew(clock)) > CLOCK_STEP_MS_MAX;
  return stepped ? "the clock was set while the last program ran" : undefined;
}
