/** Salt's releases read the event socket in ways that exclude one another, and a reader never says which it is. */
import { z } from "zod";
import type { Reading } from "../../flow/bus.ts";
import type { Files } from "../../io/io.ts";

export interface ReaderHabits extends Reading {
  /** It wants a length before each event. */
  prefixed: boolean;
  /** It reads ahead, and then looks at what it has only when more arrives. */
  dozes: boolean;
  /** It waits for the returns of its own jobs: the `salt` command, or a worker of the bridge. */
  waits?: boolean | undefined;
}

export const ReaderHabits = z
  .object({
    prefixed: z.boolean(),
    dozes: z.boolean(),
    waits: z.boolean().optional(),
    release: z.number().or(z.nan()).optional(),
    command: z.enum(["plain", "formatted"]).optional(),
  })
  .transform(({ release, command, ...rest }): ReaderHabits => ({ ...rest, release, command }));

const PACKAGE_FOLDERS = /\/\S*?\/(?:site|dist)-packages\//g;
/** After its interpreter. Salt may have rewritten the arguments as one title. */
const SALT_COMMAND = /^(?:\S*python\S* (?:-\S+ )*)?(?:\S*\/)?salt /;
const OUTPUT_FLAG = / --(?:ou|summ|prog)| -p /;

function commandIn(cmdline: string): Reading["command"] {
  const line = cmdline.replaceAll("\0", " ");
  if (!SALT_COMMAND.test(line)) return undefined;
  return OUTPUT_FLAG.test(line) ? "formatted" : "plain";
}

/** Finds the Salt that a process has loaded, from the libraries that it has mapped. Any other reader gets bare events. */
export async function detectHabits(files: Files, pid: number | undefined): Promise<ReaderHabits> {
  const read = async (path: string): Promise<string> => {
    return (await files.read(`/proc/${pid}/${path}`).catch(() => undefined))?.toString() ?? "";
  };
  const cmdline = await read("cmdline");
  const command = commandIn(cmdline);
  const waits = command !== undefined || cmdline.includes("salt/bridge/main.py");
  for (const folder of new Set((await read("maps")).match(PACKAGE_FOLDERS))) {
    const version = await read(`root${folder}salt/_version.txt`);
    if (!version) continue;
    // The length came in a patch release of 3006.
    const prefixed =
      version.startsWith("3006") && (await read(`root${folder}salt/transport/frame.py`)).includes('">I"');
    return { prefixed, dozes: version.startsWith("3007"), waits, release: Number.parseInt(version, 10), command };
  }
  return { prefixed: false, dozes: false, release: undefined, command };
}
