/** Targets that a minion chooses, and a master judges from the data that it has. */
import { any, type Test } from "../../fleet/targets/logic.ts";
import { expandNodegroups, Target, TargetError } from "../../fleet/targets/target.ts";
import { isPatternType, Terms } from "../../fleet/targets/terms.ts";
import { Fields } from "../../wire/fields.ts";
import { hasWildcards } from "../../wire/glob.ts";
import { spliceMap } from "../../wire/msgpack.ts";

type Nodegroups = Record<string, unknown>;

const MASTERS_TYPES = ["compound", "compound_pillar_exact", "nodegroup"];

/** A pattern for pillar would let a minion guess another's secrets a letter at a time, so it is taken as plain text. */
export class ExactPillarTerms extends Terms {
  /** Whether that may have changed who matches. */
  narrowed = false;

  constructor() {
    super(false);
  }

  override build(type: string, pattern: string, delimiter?: string): Test {
    if (type !== "pillar" && type !== "pillar_pcre") return super.build(type, pattern, delimiter);
    this.narrowed ||= type === "pillar_pcre" || hasWildcards(pattern);
    return super.build("pillar_exact", pattern, delimiter);
  }
}

/** A 3008 master takes a glob with commas for several. */
class MastersTerms extends Terms {
  constructor(private readonly exactPillar: boolean) {
    super(false);
  }

  override build(type: string, pattern: string, delimiter?: string): Test {
    if (this.exactPillar && type.startsWith("pillar")) return super.build("pillar_exact", pattern, delimiter);
    if (type !== "glob" || !pattern.includes(",")) return super.build(type, pattern, delimiter);
    return any(
      pattern.split(",").map((glob) => super.build(type, glob)),
      this.effort,
    );
  }
}

/** A packed `tgt` and `tgt_type`, with this master's nodegroups filled in. Throws a `TargetError`. */
export function addressOf(tgt: Buffer, type: string, nodegroups: Nodegroups): Fields {
  if (!isPatternType(type) && !MASTERS_TYPES.includes(type)) throw new TargetError("there is no such type of target");
  const tgt_type = type === "compound_pillar_exact" ? "compound" : type;
  return expandNodegroups(new Fields(spliceMap(Object.entries({ tgt, tgt_type })), "a target"), nodegroups);
}

/** Throws a `TargetError`. */
export const mastersTarget = (address: Fields, exactPillar: boolean): Target =>
  new Target(address, new MastersTerms(exactPillar));

/** The ids of a list, in its order. */
export const listIn = (address: Fields, target: Target): ReadonlySet<string> | undefined =>
  address.text("tgt_type") === "list" ? target.ids : undefined;
