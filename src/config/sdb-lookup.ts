/** Has the site's Salt load a config file, and tell what it found for each `sdb://` value. No bridge runs this early. */
import { basename, join } from "node:path";
import { siteSalt } from "./site-salt.ts";

const SCRIPT = join(import.meta.dir, "../../salt/config/sdb_values.py");
const TIMEOUT_SECONDS = 60;

type Answer = { value: unknown } | { problem: string };
export type SdbAnswers = (uri: string) => Answer;

export function askSaltForSdb(file: string, salt_python: string | undefined): SdbAnswers {
  const salt = siteSalt(salt_python);
  if ("problem" in salt) return () => ({ problem: `its driver needs Salt, and ${salt.problem}` });
  const { python } = salt;
  // What Salt says of a failure may hold a secret, so only the kind of failure is passed on.
  const { stdout, success, exitedDueToTimeout } = Bun.spawnSync([...python, "-B", SCRIPT, basename(file), file], {
    stdio: ["ignore", "pipe", "ignore"],
    env: process.env,
    timeout: TIMEOUT_SECONDS * 1000,
    killSignal: "SIGKILL",
  });
  if (exitedDueToTimeout) return () => ({ problem: `Salt gave no answer within ${TIMEOUT_SECONDS} s` });
  if (!success || stdout.length === 0) return () => ({ problem: `the Salt of ${python[0]} could not load ${file}` });
  const answers: Record<string, Answer> = JSON.parse(stdout.toString());
  return (uri) => answers[uri] ?? { problem: "Salt does not look it up in this setting" };
}
