/** Every minion of the tree, with where it signs in and whether it is connected. */
import { z } from "zod";
import { procedure } from "../../wire/procedure.ts";
import type { Calling } from "../call.ts";

export const State = z.enum(["up", "down", "unknown"]);
export type State = z.infer<typeof State>;

/** One for each id and key. */
export const TreeMinion = z.object({
  id: z.string(),
  /** Up if it is up anywhere, and down only if it is down everywhere. */
  state: State,
  /** Wall time. */
  since: z.number().nullable(),
  cause: z.string().nullable(),
  /** The relays that lead to each master that has it. Empty for this one. */
  paths: z.array(z.array(z.string())),
  /** Whether another key claims its id. */
  conflict: z.boolean(),
});
export type TreeMinion = z.infer<typeof TreeMinion>;

/** Ids are dealt to pages by their hash, so that none moves while the tree changes. */
export const Page = z.object({ index: z.int().min(0), of: z.int().min(1) });
export type Page = z.infer<typeof Page>;

/** Null asks for the first page, and follows the last. */
export const MINIONS = procedure(
  "tree.minions",
  z.object({ page: Page.nullable() }),
  z.object({ minions: z.array(TreeMinion), next: Page.nullable() }),
);

/** In order of id. */
export async function allMinions(master: Calling): Promise<TreeMinion[]> {
  const pages: TreeMinion[][] = [];
  let page: Page | null = null;
  do {
    const answer: { minions: TreeMinion[]; next: Page | null } = await master.call(MINIONS, { page });
    pages.push(answer.minions);
    page = answer.next;
  } while (page);
  return pages.flat().sort((a, b) => (a.id < b.id ? -1 : Number(a.id > b.id)));
}
