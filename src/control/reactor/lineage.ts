/** Which reactions led to a job, so that a loop through jobs is known for certain. */
import type { SaltEvent } from "../../wire/events.ts";
import { Fields } from "../../wire/fields.ts";

const JOBS_MAX = 50_000;
const JID_IN_TAG = /^salt\/(?:job|run|wheel)\/([^/]+)\//;

export interface Cause {
  /** Its rule and id. */
  reaction: string;
  digest: string;
  parent: Cause | undefined;
  /**
   * How often it has followed from itself, counted where it first ran, so that a loop which fans out is cut as early as
   * one that does not. Those that go back to one minion are counted by its id, so that a fleet can take steps together.
   */
  repeats?: Map<string | undefined, number>;
}

export class Loop extends Error {}

export class Lineage {
  private readonly byJid = new Map<string, Cause>();

  /** A reaction that is `identical` has made no progress, and `echoes` only lead to a trial, so both come sooner. */
  readonly limits: Record<"repeats" | "identical" | "echoes", number>;

  constructor(repeats: number) {
    this.limits = { repeats, identical: Math.max(10, repeats / 10), echoes: Math.max(20, repeats / 5) };
  }

  note(jid: string, cause: Cause): void {
    this.byJid.set(jid, cause);
    if (this.byJid.size > JOBS_MAX) this.byJid.delete(this.byJid.keys().next().value as string);
  }

  /** `event.send` and the like name their job in `__pub_jid`. */
  causeOf({ tag, data }: SaltEvent): Cause | undefined {
    if (this.byJid.size === 0) return undefined;
    const inTag = JID_IN_TAG.exec(tag)?.[1];
    if (inTag !== undefined) return this.byJid.get(inTag);
    const fields = new Fields(data, "an event's data");
    const sent = fields.kind("data") === "map" ? fields.needFields("data") : fields;
    return this.byJid.get(sent.text("__pub_jid") ?? "");
  }

  /** Throws if the reaction has followed from itself too often. `minion` is given if it goes only to its event's sender. */
  extend(parent: Cause | undefined, reaction: string, digest: string, minion?: string): Cause {
    const ancestors: Cause[] = [];
    for (let each = parent; each; each = each.parent) ancestors.push(each);
    const before = ancestors.filter((each) => each.reaction === reaction);
    const [last] = before;
    if (!last) return { reaction, digest, parent };
    const first = before.at(-1) ?? last;
    first.repeats ??= new Map();
    const repeats = (first.repeats.get(minion) ?? 0) + 1;
    first.repeats.set(minion, repeats);
    const identical = before.filter((each) => each.digest === digest).length;
    if (Math.max(repeats, before.length) > this.limits.repeats || identical >= this.limits.identical) {
      const circle = ancestors.slice(0, ancestors.indexOf(last) + 1).map((each) => each.reaction);
      throw new Loop([...circle.reverse(), reaction].join(" -> "));
    }
    return { reaction, digest, parent };
  }
}
