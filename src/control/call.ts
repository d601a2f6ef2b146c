import type { Principal } from "../jobs/access/principal.ts";
import type { Procedure, Served } from "../wire/procedure.ts";

/** A procedure that a master serves to commands. Unless it says otherwise, only an unrestricted caller may use it. */
export interface Call extends Served<Principal> {
  /**
   * Also for whoever may use one of these runners or wheel functions, and with `ownJob` for whoever began the job that
   * its argument `jid` names. "anyone" is for one that checks for itself.
   */
  openTo?: { runners?: string[]; wheel?: string[]; ownJob?: boolean } | "anyone";
}

/** A command's way to the calls of its master. */
export interface Calling {
  call<Args, Answer>(procedure: Procedure<Args, Answer>, args: Args): Promise<Answer>;
}
