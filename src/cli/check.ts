import { asJson, layOut } from "./check/report.ts";
import { survey } from "./check/survey.ts";
import { configFlags, defineCommand } from "./command.ts";
import { outputFlags, paintFor, printLine } from "./output/printer.ts";

/** 1 is for a check that could not be made at all. */
const EXIT_BLOCKED = 2;

export default defineCommand({
  meta: { name: "check", description: "Say what a swap from Salt would mean for this host; change nothing" },
  args: {
    pillar: { type: "boolean", description: "Also render each minion's pillar with Brine and with Salt, and compare" },
    json: { type: "boolean", description: "Print the report as JSON" },
    "no-color": outputFlags["no-color"],
    "force-color": outputFlags["force-color"],
    ...configFlags,
  },
  async run({ flags }) {
    const more = flags.pillar ? { Pillar: (await import("./check/pillar-findings.ts")).checkPillar } : undefined;
    const report = await survey(flags["config-dir"], more);
    printLine(flags.json ? asJson(report) : layOut(report, paintFor(flags)));
    return report.ready ? 0 : EXIT_BLOCKED;
  },
});
