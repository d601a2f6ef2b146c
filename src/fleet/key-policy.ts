import { join } from "node:path";
import type { KeySettings } from "../config/keys.ts";
import type { MasterSettings } from "../config/settings.ts";
import type { Context } from "../flow/context.ts";
import { messageOf } from "../observe/message.ts";
import type { Fields } from "../wire/fields.ts";
import { IdPatterns } from "./id-patterns.ts";
import { SigningFiles } from "./signing-files.ts";
import { Pacer } from "./targets/pacer.ts";

const SWEEP_MS = 60_000;

/** What becomes of a key that is new or pending, without an operator. */
export type KeyPolicy = (id: string, grains: Fields | undefined) => Promise<"accepted" | "pending" | "rejected">;

export type PolicySettings = KeySettings & Pick<MasterSettings, "pki_dir" | "auto_accept">;

/** In Salt's order. What cannot be told accepts no key and rejects none. */
export function keyPolicy(context: Context, settings: PolicySettings): KeyPolicy {
  const pacer = new Pacer(context.io.clock);
  const listedIn = (path: string | undefined, loosely: boolean) => {
    const files = new SigningFiles(
      context,
      settings.permissive_pki_access,
      (lines) => new IdPatterns(lines, loosely, pacer),
    );
    return async (id: string): Promise<boolean> => (path && (await files.read(path))?.match(id)) || false;
  };
  const isRejected = listedIn(settings.autoreject_file, true);
  const grounds = Object.entries({
    autosign_file: listedIn(settings.autosign_file, false),
    minions_autosign: invitations(context, settings),
    autosign_grains_dir: knownGrains(context, settings),
  });

  return async (id, grains) => {
    const cannotTell = (setting: string) => (error: unknown) =>
      context.warnings.add("cannot tell whether to autosign or autoreject a key", {
        id,
        setting,
        cause: messageOf(error),
      });
    const rejected = await isRejected(id).catch(cannotTell("autoreject_file"));
    if (rejected !== false) return rejected ? "rejected" : "pending";
    if (settings.auto_accept) return "accepted";
    for (const [setting, holds] of grounds) {
      if (!(await holds(id, grains).catch(cannotTell(setting)))) continue;
      context.log.info({ id, setting }, "autosigned a key");
      return "accepted";
    }
    return "pending";
  };
}

/** A file in `minions_autosign` lets in one key under its name, for a while. */
function invitations({ io, life, log }: Context, { pki_dir, autosign_timeout }: PolicySettings) {
  const folder = join(pki_dir, "minions_autosign");

  async function isOpen(id: string): Promise<boolean> {
    const stat = await io.files.stat(join(folder, id));
    if (stat?.kind !== "file") return false;
    if (autosign_timeout === 0 || io.clock.now() - stat.mtimeMs <= autosign_timeout * 60_000) return true;
    await io.files.remove(join(folder, id));
    log.warn({ id }, "removed a file from minions_autosign that is older than autosign_timeout");
    return false;
  }

  const sweeping = life.pump("removing old files from minions_autosign", async () => {
    for (const { name } of (await io.files.list(folder)) ?? []) await isOpen(name);
    return false;
  });
  life.every(SWEEP_MS, () => sweeping.wake());

  return async (id: string): Promise<boolean> => {
    if (!(await isOpen(id))) return false;
    await io.files.remove(join(folder, id));
    return true;
  };
}

/** Each file is named for a grain, and lists the values that let a minion in. */
function knownGrains(context: Context, { autosign_grains_dir: folder, permissive_pki_access }: PolicySettings) {
  const files = new SigningFiles(context, permissive_pki_access, (lines) => new Set(lines));
  return async (_id: string, grains?: Fields): Promise<boolean> => {
    if (!folder || !grains) return false;
    // The names come from the folder, since a stranger's could lead out of it.
    for (const { name, kind } of (await context.io.files.list(folder)) ?? []) {
      const value = kind === "directory" ? undefined : grainText(grains, name);
      if (value !== undefined && (await files.read(join(folder, name)))?.has(value)) return true;
    }
    return false;
  };
}

/** As Python spells it. A minion sends nil for a grain that it lacks, and that matches nothing. */
function grainText(grains: Fields, name: string): string | undefined {
  const kind = grains.kind(name);
  if (kind === "bool") return grains.value(name) ? "True" : "False";
  if (kind === "int") return String(grains.value(name));
  if (kind === "float") return String(grains.value(name)).replace(/^-?\d+$/, "$&.0");
  return grains.text(name);
}
