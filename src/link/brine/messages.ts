/** What Brine peers say to each other. Readers ignore fields that they do not know, so a release can add some. */
import { z } from "zod";
import { unpack } from "../../wire/msgpack.ts";
import { checked } from "../../wire/procedure.ts";
import { Terms } from "../terms.ts";

/** Each side names the newest version it speaks, and the link uses the lower. */
export const LINK_VERSION = 3;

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

const Compression = z.enum(["auto", "always", "never"]);
export type Compression = z.infer<typeof Compression>;

/** What follows from both greetings. */
export interface Agreement {
  version: number;
  compression: Compression;
}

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
  /** From version 3: when this side wants chunks compressed, either way. */
  zstd: Compression.catch("auto").optional(),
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

/** The oldest `messages` of a lane are committed, except for the items in `refused`. A `loan` adds to that lane's credit. */
export const Ack = z.object({ messages: count, refused: z.array(count), credit: count, loan: count.optional() });
export type Ack = z.infer<typeof Ack>;

/** How many bytes of chunks have arrived since the link began, as they travelled. */
export const Receipt = z.object({ bytes: count });

/** The peer has been replaced in place, perhaps by another release. */
export const Restarted = z.object({ release: greeting.release });

/** A body of nil stands for an item too large to send, which the peer then refuses like any other. */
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
