/** A request whose reply has not come, as plain data, so that the next program can act on that reply. */
import { z } from "zod";
import { LANES } from "../../store/store.ts";

/** What a stock master has once it takes the request: a page of the outbox, or so many of the first remarks. */
export const Errand = z.union([
  z.object({ lane: z.enum(LANES), through: z.number(), retry: z.boolean() }),
  z.object({ remarks: z.number() }),
]);
export type Errand = z.infer<typeof Errand>;

/** The reply comes sealed with `key`, and bears `nonce`. */
export const Ticket = z.object({ key: z.string(), nonce: z.string(), errand: Errand });
export type Ticket = z.infer<typeof Ticket>;
