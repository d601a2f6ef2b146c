import { parseArgs } from "node:util";
import { messageOf } from "../../src/observe/message.ts";
import { chartOf } from "./chart.ts";
import { readResults } from "./results.ts";

const USAGE = `Usage: bun run chart RESULTS.json... --out FILE.svg
Draws what the scenarios compare and scale have written with --json.`;

async function main(args: string[]): Promise<number> {
  const options = { out: { type: "string" }, help: { type: "boolean", short: "h" } } as const;
  const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
  if (values.help) {
    console.log(USAGE);
    return 0;
  }
  if (!values.out || positionals.length === 0) {
    console.error(USAGE);
    return 2;
  }
  await Bun.write(values.out, chartOf(await Promise.all(positionals.map(readResults))));
  return 0;
}

process.exitCode = await main(process.argv.slice(2)).catch((error) => {
  console.error(messageOf(error));
  return 1;
});
