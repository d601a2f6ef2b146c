import { loadMasterForTools } from "../config/load.ts";
import { ControlClient } from "../control/socket/client.ts";
import { allMinions, State } from "../control/tree/minions-call.ts";
import { TOPOLOGY } from "../control/tree/topology-call.ts";
import { clock } from "../io/clock.ts";
import { network } from "../io/network.ts";
import { compileGlobs } from "../wire/glob.ts";
import { authFlags, signIn } from "./auth.ts";
import { configFlags, defineCommand } from "./command.ts";
import { outputFlags, paintFor, printError, printLine } from "./output/printer.ts";
import { drawMinions, drawTree } from "./tree/drawing.ts";
import { isoTime } from "./tree/words.ts";

const FORMATS: ("text" | "json")[] = ["text", "json"];

// biome-ignore format: a table
const args = {
  glob: { type: "positional", description: "List the minions whose ids match any of these globs" },
  minions: { type: "boolean", alias: "m", description: "List the minions, each with its state and since when" },
  state: { type: "enum", options: State.options, description: "List only the minions in this state" },
  out: { type: "enum", options: FORMATS, alias: "output", description: "The output format" },
  "no-color": outputFlags["no-color"],
  "force-color": outputFlags["force-color"],
  ...authFlags,
  ...configFlags,
} as const;

/** JSON allows DEL and the C1 controls bare, but a terminal acts on them. */
function toJson(value: unknown): string {
  const timed = (key: string, field: unknown) =>
    (key === "since" || key === "as_of") && typeof field === "number" ? isoTime(field) : field;
  return JSON.stringify(value, timed, 2).replaceAll(
    /[\x7f-\x9f]/g,
    (control) => `\\u00${control.charCodeAt(0).toString(16)}`,
  );
}

export default defineCommand({
  meta: { name: "tree", description: "Show the relays and minions below the master on this host" },
  args,
  async run({ flags, positionals: globs }) {
    const settings = loadMasterForTools(flags["config-dir"]);
    const paint = paintFor({ ...flags, out: undefined }, settings);
    const away = (cause: string): void => printError(`brine tree: ${cause}; waiting for it`);
    const master = new ControlClient({ clock, network }, settings.sock_dir, {
      away,
      ...(await signIn(flags, settings)),
    });
    const json = flags.out === "json";

    if (!flags.minions && !flags.state && globs.length === 0) {
      const tree = await master.call(TOPOLOGY, {});
      printLine(json ? toJson(tree) : drawTree(tree, clock.now(), paint));
      return 0;
    }
    const matches = compileGlobs(globs.length > 0 ? globs : ["*"]);
    const minions = (await allMinions(master)).filter(
      ({ id, state }) => state === (flags.state ?? state) && matches(id),
    );
    printLine(json ? toJson({ minions }) : drawMinions(minions, paint));
    return 0;
  },
});
