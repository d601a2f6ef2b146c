/** The runtime takes these options only from the environment, so a daemon starts itself again with them, at once. */
import { bequestFile, checkReplaceable, executablePath, replaceProgram } from "../io/program.ts";

const OPTIONS = {
  // Left alone, the heap grows to three times what is live before it is collected.
  BUN_JSC_heapGrowthMaxIncrease: "0.6",
  // How soon old garbage is collected. The default costs a state return 15 % more CPU, and 0.15 costs a relay 40 MiB.
  BUN_JSC_minEdenToOldGenerationRatio: "0.25",
};
/** Collections were a tenth of a top's CPU for a return, and it can spare the memory to start them later. */
const TOP_OPTIONS = { ...OPTIONS, BUN_JSC_largeHeapSize: String(48 * 1024 * 1024) };
/** `own` leaves the environment as the operator has made it. */
const MARK = "BRINE_RUNTIME";

export function tuneRuntime(role: string): void {
  const options = role === "master" ? TOP_OPTIONS : OPTIONS;
  const { env } = process;
  const tuned = String(Bun.hash(JSON.stringify(options)));
  if (env[MARK] === "own") return;
  if (env[MARK] !== tuned && canStartAgain()) replaceProgram(executablePath(), { ...options, [MARK]: tuned });
  // The commands that a minion runs must not inherit them.
  for (const name of [MARK, ...Object.keys(options)]) delete env[name];
}

function canStartAgain(): boolean {
  // Bun has set close-on-exec on what was handed over, so a restart in place keeps the options of the release before.
  if (bequestFile() !== undefined) return false;
  try {
    checkReplaceable();
    return true;
  } catch {
    return false;
  }
}
