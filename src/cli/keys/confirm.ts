import { createInterface } from "node:readline";

export async function confirm(byDefault: boolean): Promise<boolean> {
  process.stdout.write(byDefault ? "Proceed? [n/Y] " : "Proceed? [N/y] ");
  for await (const answer of createInterface({ input: process.stdin })) return answer ? /^y/i.test(answer) : byDefault;
  throw new Error("no answer was given, so no key has changed; --yes skips the question");
}
