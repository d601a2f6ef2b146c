/** The connections to stock masters, on their way through a restart in place. */
import { z } from "zod";
import type { Connection, Saved } from "../../flow/connection.ts";
import type { Context } from "../../flow/context.ts";
import { CodecState } from "../../wire/transport.ts";
import { Ticket } from "./errand.ts";

const KIND = "stock master";

export const HANDED_OVER = "it was handed over";

const KeptState = z.object({
  /** The key of the uplink that it belongs to. */
  uplink: z.string(),
  port: z.enum(["requests", "publishes"]),
  codec: CodecState,
  /** The requests whose replies have not come. */
  asked: z.array(z.object({ route: z.array(z.instanceof(Buffer)), ticket: Ticket.optional() })),
});
type KeptState = z.infer<typeof KeptState>;

export type Kept = KeptState & { connection: Connection };

export const keptAs = (state: KeptState): Saved => ({ kind: KIND, state });

export function claimKept({ handover }: Context): Kept[] {
  const kept: Kept[] = [];
  handover.claim(KIND, KeptState, (connection, state) => kept.push({ ...state, connection }));
  return kept;
}
