/** Which reactions led to a job, so that a loop through jobs is known for certain. */
import type { SaltEvent } from "../../wire/events.ts";
import { Fields } from "../../wire/fields.ts";

const JOBS_MAX = 50_000;
/** A reaction that does just what it did before has made no progress. */
const IDENTICAL_MAX = 10;
const JID_IN_TAG = /^salt\/(?:job|run|wheel)\/([^/]+)\//;

export interface Cause {
  /** Its rule and id. */
  reaction: string;
  digest: string;
  parent: Cause | undefined;
  /** Shared by all that follows from one event, so that a loop which fans out is cut as early as one that does not. */
  family: { repeats: number };
}

export class Loop extends Error {}

export class Lineage {
  private readonly byJid = new Map<string, Cause>();

  constructor(private readonly repeatsMax: number) {}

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

  /** Throws if the reaction has followed from itself too often. */
  extend(parent: Cause | undefined, reaction: string, digest: string): Cause {
    const family = parent?.family ?? { repeats: 0 };
    const ancestors: Cause[] = [];
    for (let each = parent; each; each = each.parent) ancestors.push(each);
    const before = ancestors.filter((each) => each.reaction === reaction);
    const identical = before.filter((each) => each.digest === digest).length;
    if (before[0] && (++family.repeats > this.repeatsMax || identical >= IDENTICAL_MAX)) {
      const circle = ancestors.slice(0, ancestors.indexOf(before[0]) + 1).map((each) => each.reaction);
      throw new Loop([...circle.reverse(), reaction].join(" -> "));
    }
    return { reaction, digest, parent, family };
  }
}
