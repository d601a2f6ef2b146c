// The only file here that imports bun:test, so that benchmarks can use the rest.
import { afterAll, describe, setDefaultTimeout } from "bun:test";
import { killAllDaemons } from "./daemon.ts";
import type { Software } from "./releases.ts";
import { installSalt } from "./stock.ts";

// Longer than any wait inside a test, because those say what they were waiting for.
const TEST_TIMEOUT_MS = 300_000;

/** A `describe` for tests that start daemons: it allows them time, and kills the daemons after the last test. */
export function describeDaemons(name: string, body: () => void): void {
  setDefaultTimeout(TEST_TIMEOUT_MS);
  describe(name, () => {
    body();
    afterAll(killAllDaemons);
  });
}

/**
 * `describeDaemons` for tests that need stock Salt; await it at the top level of the file. If a release cannot be
 * installed the tests are skipped, except in CI, where they fail.
 */
export async function describeWithSalt(name: string, needs: readonly Software[], body: () => void): Promise<void> {
  try {
    await Promise.all(needs.filter((software) => software !== "brine").map(installSalt));
  } catch (error) {
    if (process.env.CI) throw error;
    console.warn(`Skipping "${name}": stock Salt could not be installed. ${(error as Error).message}`);
    describe.skip(name, body);
    return;
  }
  describeDaemons(name, body);
}
