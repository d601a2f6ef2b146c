/** What a relay says under its own id once a job's returns are with a stock master. */
import { z } from "zod";

export const PING = "test.ping";
/** `manage.versions` takes any answer to this for a version, and crashes on one that is not. */
export const VERSION = "test.version";

/** What is known of a job from the start. */
export const Aim = z.object({
  /** Empty for a job with several functions. */
  fun: z.string(),
  /** Whether the target is a list. */
  listed: z.boolean(),
  /** Whether the target matches the relay's id, so that the command waits for that too. */
  match: z.enum(["sure", "untold", "no"]),
});

export interface Standing extends z.infer<typeof Aim> {
  /** The minion that has the relay's id: it returns, matches and is absent, does not match, or does not exist. */
  namesake: "answers" | "absent" | "unmatched" | "none";
  /** Whether the command was told to wait for the relay. */
  held: boolean;
  /** Whether every minion is known to be away. The command never ends early unless someone has answered. */
  allAway: boolean;
}

/** The last two are for a command that has shown, by asking, that it waits for the relay. */
export const LastWord = z.enum(["nothing", "pong", "absent", "not run", "not run, if asked", "dismissal, if asked"]);
export type LastWord = z.infer<typeof LastWord>;

export function lastWord({ fun, listed, match, namesake, held, allAway }: Standing): LastWord {
  if (namesake === "answers") return "nothing";
  // `manage.status` calls up whoever answers a ping in any way, and a batch goes on to run its job there.
  if (namesake === "absent") return fun === PING ? "nothing" : "absent";
  if (match !== "no" && fun === PING && namesake === "none") return "pong";

  // Batches and orchestrations count the answers to a list, and would stop one short for an answer too many.
  const mayAnswer = fun !== PING && fun !== VERSION && !(listed && match === "no");
  if (mayAnswer && (match !== "no" || allAway)) return "not run";
  if (match === "no" && !held) return "nothing";
  return mayAnswer ? "not run, if asked" : "dismissal, if asked";
}
