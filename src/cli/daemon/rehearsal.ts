/**
 * Before a restart in place, the installed version starts and stops once as a child of the running one: with the real
 * config and keys, but on a store of its own, and in a sandbox. The two may be of different releases.
 */
import { join } from "node:path";
import { z } from "zod";
import { checkEstateVersion, ESTATE_VERSION, KeptAddress } from "../../flow/estate.ts";
import type { Address } from "../../io/io.ts";
import { runAgain } from "../../io/program.ts";
import { sandbox } from "../../io/sandbox.ts";
import { system } from "../../io/system.ts";
import { openLog } from "../../observe/log.ts";
import { type Role, runDaemon } from "../../roles/daemon.ts";
import { startStoreThread } from "../../store/sqlite/open.ts";
import { STORE_FORMAT } from "../../store/sqlite/schema.ts";
import { checked } from "../../wire/procedure.ts";

export const REHEARSE_FLAG = "rehearse";
const REHEARSAL_MS_MAX = 60_000;
/** A program that merely exits with 0 has shown nothing. */
const PASSED = "the rehearsal has passed";
const CAUSE_LENGTH_MAX = 4000;

/** JSON, on the child's standard input. */
const Brief = z.object({
  handover: z.number(),
  store: z.object({ path: z.string(), format: z.number() }),
  held: z.array(KeptAddress),
});

const scratchOf = (store: string): string => `${store}.rehearsal`;

/** The running daemon's side. Rejects with the cause. */
export async function askForRehearsal(executable: string, store: string, held: Address[], stop: AbortSignal) {
  const brief: z.infer<typeof Brief> = { handover: ESTATE_VERSION, store: { path: store, format: STORE_FORMAT }, held };
  const late = AbortSignal.timeout(REHEARSAL_MS_MAX);
  const signal = AbortSignal.any([stop, late]);
  try {
    const { code, stdout, stderr } = await runAgain(executable, `--${REHEARSE_FLAG}`, JSON.stringify(brief), signal);
    if (code === 0 && stdout.includes(PASSED)) return;
    if (late.aborted) throw new Error(`it was not ready within ${REHEARSAL_MS_MAX / 1000} s`);
    throw new Error(stderr.trim().slice(-CAUSE_LENGTH_MAX) || `it ended with ${code} before it was ready`);
  } finally {
    await system.files.remove(scratchOf(store));
  }
}

/** The child's side. */
export async function rehearse(role: Role): Promise<void> {
  const given = await Bun.stdin.json().catch(() => undefined);
  checkEstateVersion(checked(Brief.pick({ handover: true }), given, "what the running daemon said").handover);
  const { store, held } = checked(Brief, given, "what the running daemon said");
  if (store.path !== role.brine.store)
    throw new Error(`the store would move from ${store.path}; stop and start instead`);
  if (store.format > STORE_FORMAT) {
    throw new Error(`the store has format ${store.format}, from a newer Brine; this one reads up to ${STORE_FORMAT}`);
  }
  const scratch = scratchOf(store.path);
  await system.files.remove(scratch);
  const host = { io: sandbox(system, scratch, held), log: await openLog("silent"), startStoreThread };
  await runDaemon(host, { ...role, brine: { ...role.brine, store: join(scratch, "store.db") } }, Promise.resolve());
  await system.files.remove(scratch);
  process.stdout.write(`${PASSED}\n`);
}
