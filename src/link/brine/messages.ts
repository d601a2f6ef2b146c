/** What Brine peers say to each other. Readers ignore fields that they do not know, so a release can add some. */
import { z } from "zod";
import { unpack } from "../../wire/msgpack.ts";
import { checked } from "../../wire/procedure.ts";
import { Terms } from "../terms.ts";

/** Each side names the newest version it speaks, and the link uses the lower. */
export const LINK_VERSION = 2;

/** Version 2 added these, between a master and a relay. What they carry is in no outbox. */
const TREE_LANES = ["map", "questions", "answers"] as const;
export type TreeLane = (typeof TREE_LANES)[number];

/** In the order of their numbers on the wire. Jobs and questions go down, and the rest go up. */
export const LINK_LANES = ["jobs", "control", "returns", "backlog", "events", ...TREE_LANES] as const;
export type LinkLane = (typeof LINK_LANES)[number];
export type StoredLane = Exclude<LinkLane, TreeLane>;

export const isTreeLane = (lane: LinkLane): lane is TreeLane => TREE_LANES.includes(lane as TreeLane);

const count = z.number().nonnegative();
const bytes = z.instanceof(Buffer);
const token = z.string().regex(/^[0-9a-f]{32}$/);

const greeting = {
  version: z.int().min(1),
  /** Brine's own version. A peer at version 1 gives none. */
  release: z.string().max(64).optional(),
  store: token,
  nonce: token,
  heartbeat_ms: z.number().min(10),
  /** The largest item that this side takes. */
  item_bytes: count,
  /** For each lane. */
  credit: count,
};

/** From below, inside an ordinary sealed request. */
export const Offer = z.object({ ...greeting, relay: z.boolean() });
export type Offer = z.infer<typeof Offer>;

/** The sealed reply. A stock master answers nil instead. */
export const Welcome = z.object({ ...greeting, last_publish: count });
export type Welcome = z.infer<typeof Welcome>;

/** From version 2, in place of a welcome. */
export const Refusal = z.object({ refusal: z.string().max(1000) });

export type Greeting = Offer | Welcome;

/** The first frame from below: which jobs it already has. */
export const Resume = z.object({ after: count, clock: count });

/** The size of a large message, which waits until the peer grants it a turn. */
export const Ask = z.object({ bytes: z.int().min(1) });

export const Beat = z.object({ clock: count });

/** The oldest `messages` of a lane are committed, except for the items in `refused`. */
export const Ack = z.object({ messages: count, refused: z.array(count), credit: count });

/** A body of nil stands for an item too large to send, which the peer then refuses like any other. */
export const UpwardItems = z.array(
  z.tuple([count, z.string().nullable(), z.string().nullable(), bytes.nullable(), bytes.nullable()], z.unknown()),
);
export type UpwardItem = [
  seq: number,
  jid: string | null,
  minion: string | null,
  body: Buffer | null,
  load: Buffer | null,
  ...unknown[],
];

/** The deadline is on the receiver's own clock. */
export const JobItems = z.array(
  z.tuple([count, z.string(), z.number(), bytes.nullable(), Terms.optional()], z.unknown()),
);
export type JobItem = z.infer<typeof JobItems>[number];

export function parse<Value>(schema: z.ZodType<Value>, packed: Buffer, what: string): Value {
  return checked(schema, unpack(packed), what);
}
