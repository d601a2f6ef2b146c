/** Which Salt the bridge would use. */
import { siteSalt } from "../../config/site-salt.ts";
import type { Check } from "./finding.ts";

const TIMEOUT_MS = 60_000;
const ASK_VERSION = "import salt.config, salt.version; print(salt.version.__version__)";
const TESTED = /^300[678]\b/;

async function versionOf(python: string[]): Promise<string | undefined> {
  // Python would import from the working folder, and leave bytecode behind.
  const child = Bun.spawn([...python, "-B", "-c", ASK_VERSION], {
    cwd: "/",
    env: process.env,
    stdio: ["ignore", "pipe", "ignore"],
    timeout: TIMEOUT_MS,
  });
  const [code, printed] = await Promise.all([child.exited, child.stdout.text()]);
  return (code === 0 && printed.trim().split("\n").at(-1)) || undefined;
}

export const checkSalt: Check = async ({ master, judged }) => {
  const salt = siteSalt(master.brine.salt_python);
  const isNeeded = judged.some(({ needsSalt }) => needsSalt);
  if ("problem" in salt) {
    const level = isNeeded || master.brine.salt_python !== undefined ? "blocker" : "warning";
    return [{ level, text: `Runners and templates that are not built in need Salt, and ${salt.problem}.` }];
  }
  const [python] = salt.python;
  const version = await versionOf(salt.python).catch(() => undefined);
  if (!version) return [{ level: "blocker", text: `The bridge would use ${python}, which cannot import Salt.` }];
  const text = `The bridge would use Salt ${version}, through ${python}.`;
  if (TESTED.test(version)) return [{ level: "ok", text }];
  return [{ level: "warning", text: `${text} It is tested with 3006, 3007 and 3008.` }];
};
