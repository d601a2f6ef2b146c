import { homedir } from "node:os";
import { join } from "node:path";
import type { Transport } from "../../test/support/releases.ts";
import { type Flag, type Flags, oneOf, text, transportFlag, wholeNumber } from "../flags.ts";
import { STATE_RESULT_BYTES } from "../swarm/highstate.ts";

export interface Options {
  host: string;
  port: number;
  publishPort: number | "auto";
  transport: Transport;
  minions: number;
  prefix: string;
  perSecond: number;
  resultBytes: number;
  grains: "yes" | "no";
  seconds: number | "forever";
  keys: string;
  perProcess: number | "auto";
}

const PORT_MAX = 65_535;
const RESULT_BYTES_MAX = 64_000_000;
const STATE_HOME = process.env.XDG_STATE_HOME || join(homedir(), ".local/state");

function upTo(max: number, flag: Flag<number>): Flag<number> {
  const parse = (given: string) => ((flag.parse(given) ?? 0) <= max ? flag.parse(given) : undefined);
  return { ...flag, expects: `a whole number from 1 to ${max}`, parse };
}

/** The word is the default. */
function wordOr<const Word extends string>(word: Word, flag: Flag<number>): Flag<number | Word> {
  const parse = (given: string) => (given === word ? word : flag.parse(given));
  return { ...flag, fallback: word, expects: `${flag.expects}, or ${word}`, parse };
}

export const FLAGS: Flags<Options> = {
  host: text("127.0.0.1", "The address of a test master of your own", /^[\w.:-]+$/, "a host name or an address"),
  port: upTo(PORT_MAX, wholeNumber(4506, "Its ret_port")),
  publishPort: wordOr("auto", upTo(PORT_MAX, wholeNumber(1, "Its publish_port, if not the one that it names"))),
  transport: transportFlag,
  minions: wholeNumber(100, "Simulated minions"),
  prefix: text("swarm", "Ids are PREFIX-0, PREFIX-1 and so on", /^\w[\w.-]{0,99}$/, "letters, digits, _ . or -"),
  perSecond: wholeNumber(50, "The most first sign-ins in a second"),
  resultBytes: upTo(RESULT_BYTES_MAX, wholeNumber(STATE_RESULT_BYTES, "The size of the result of state.apply")),
  grains: oneOf(["yes", "no"], "Whether minions have grains, and ask for pillar at their start"),
  seconds: wordOr("forever", wholeNumber(1, "How long to run, from the start; Ctrl-C ends it too")),
  keys: text(join(STATE_HOME, "brine/swarm-keys"), "The folder that keeps the minions' keys", /./, "a path"),
  perProcess: wordOr("auto", wholeNumber(1, "Minions in a process; by default as the file limit allows")),
};
