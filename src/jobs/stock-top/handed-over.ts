/** What a relay has said to its stock masters and has yet to say, for a restart in place. The rest is in the store. */
import { z } from "zod";
import { Remark } from "../../link/up/spokesman.ts";
import { Brief } from "./briefs.ts";
import { LastWord } from "./last-word.ts";

export const SavedAnnouncer = z.object({
  awaited: z.array(z.string()),
  missing: z.array(z.string()),
  overdue: z.boolean(),
});
export type SavedAnnouncer = z.infer<typeof SavedAnnouncer>;

export const SavedEscort = z.object({
  brief: Brief,
  announcer: SavedAnnouncer,
  finished: z.boolean(),
  held: z.boolean(),
  asksLower: z.boolean(),
  question: z.string().optional(),
  word: LastWord.optional(),
  expiresAt: z.number(),
});
export type SavedEscort = z.infer<typeof SavedEscort>;

export const SavedTop = z.object({
  escorts: z.array(SavedEscort),
  remarks: z.array(z.object({ remark: Remark, madeAt: z.number() })),
});
export type SavedTop = z.infer<typeof SavedTop>;
