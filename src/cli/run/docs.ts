import type { Calling } from "../../control/call.ts";
import { signatureOf } from "../../control/runners/arguments.ts";
import { RUNNER_DOCS } from "../../control/runners/inside/procedures.ts";
import { RUNNERS } from "../../control/runners/registry.ts";
import { messageOf } from "../../observe/message.ts";
import { printableLines } from "../output/printable.ts";
import { printLine } from "../output/printer.ts";

/** Brine's own runners, which need no master, and then Salt's. Says whether there were any. */
export async function document(name: string, connect: () => Promise<Calling>, warn: (text: string) => void) {
  const own = [...RUNNERS.values()].filter((runner) => runner.name.startsWith(name));
  for (const runner of own)
    printLine(`${`${runner.name} ${signatureOf(runner)}`.trimEnd()}\n    ${runner.description}`);
  if (RUNNERS.has(name)) return true;

  const texts = await connect()
    .then((master) => master.call(RUNNER_DOCS, { name }))
    .catch((error) => warn(`Salt's runners are not listed: ${messageOf(error)}`));
  const others = Object.entries(texts ?? {}).filter(([fun]) => !RUNNERS.has(fun));
  for (const [fun, text] of others) printLine(printableLines(`${fun}:\n${text}`));
  return own.length + others.length > 0;
}
