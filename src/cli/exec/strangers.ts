/** Names the ids in a list that no minion has, since a typo among good ids would look like success. */
import { Fields } from "../../wire/fields.ts";
import type { Run } from "./run.ts";

export function tellUnknownIds({ flags, load, terminal }: Run, known: Iterable<string>): void {
  if (!flags.list) return;
  const unknown = new Set(new Fields(load, "a job").value("tgt") as string[]);
  for (const id of known) unknown.delete(id);
  for (const id of unknown) terminal.note(`${id}: no minion with this id is known`);
}
