/** What masters that share the mine say to each other. A later form gets other names. */
import { z } from "zod";
import { Query } from "../../content/mine/query.ts";
import type { Answer } from "../../content/mine/rows.ts";
import { PeerError } from "../../wire/peer-error.ts";
import { procedure } from "../../wire/procedure.ts";

const bytes = z.instanceof(Buffer);

export const Asked = z.object({
  query: Query,
  /** The relays on the way to the asker, the highest first. */
  path: z.array(z.string()),
  /** Those of the asker's master, on rules that need the asker's grains or pillar. */
  verdicts: z.array(z.tuple([bytes, z.boolean()])),
  /** The digest of the last answer from the master that is asked. */
  known: z.string().nullish(),
});
export type Asked = z.infer<typeof Asked>;

/** `packed` is left out if it is the one that was `known`. */
const Sent = z.object({ digest: z.string().max(64), packed: bytes.nullable() });
type Sent = z.infer<typeof Sent>;

export const Gathered = z.object({
  answer: Sent,
  unjudged: z.array(bytes),
  missing: z.array(z.object({ master: z.string(), cause: z.string() })),
});
export type Gathered = Omit<z.infer<typeof Gathered>, "answer"> & { answer: Answer };

/** Up the tree, as a request. It is answered with `Gathered`. */
export const SHARED_GET = "_brine_mine_get_1";
/** Down the tree, as a question to the next relay. */
export const BRANCH_GET = procedure("mine.get.1", Asked, Gathered);

export const toSend = ({ digest, packed }: Answer, { known }: Asked): Sent => ({
  digest,
  packed: digest === known ? null : packed,
});

export function received({ digest, packed }: Sent, known: Answer | undefined): Answer {
  if (packed) return { digest, packed };
  if (known?.digest !== digest) throw new PeerError("a master has left out an answer that is not known here");
  return known;
}
