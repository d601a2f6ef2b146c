/** A link as one program hands it to the next. The peer takes no part, so it may be of any version. */
import { z } from "zod";
import { LINK_LANES, Offer, Welcome } from "./messages.ts";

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
  }),
});
export type SavedLink = z.infer<typeof SavedLink>;
