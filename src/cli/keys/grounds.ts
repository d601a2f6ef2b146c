/** Why a key counts as a relay, as far as the config and the folders tell. */
import type { MasterSettings } from "../../config/settings.ts";
import { KeyFiles } from "../../control/keys/key-files.ts";
import { relayFiles } from "../../fleet/relay-files.ts";
import { files } from "../../io/files.ts";
import { cleanPem } from "../../wire/public-key.ts";

export type Ground = "config" | "approval" | "auto_accept" | "marker";

export const GROUNDS: Record<Ground, string> = {
  config: "named in brine.relays",
  approval: "approved",
  auto_accept: "allowed by auto_accept",
  marker: "marked by Salt as a syndic, which counts only at Brine's first start",
};

/** Of the `accepted` ids, in their order. */
export async function relayGrounds(settings: MasterSettings, accepted: string[]): Promise<Map<string, Ground>> {
  const { approvals, markers } = relayFiles(files, settings);
  const keyFiles = new KeyFiles(files, settings.pki_dir);
  const grounds = new Map<string, Ground>();
  for (const id of await markers.ids()) grounds.set(id, settings.auto_accept ? "auto_accept" : "marker");
  for (const id of await approvals.ids()) {
    const [approved, held] = await Promise.all([approvals.read(id), keyFiles.read("accepted", id)]);
    if (cleanPem(approved ?? "") === cleanPem(held ?? "")) grounds.set(id, "approval");
  }
  for (const id of settings.brine.relays.keys()) grounds.set(id, "config");
  return new Map(accepted.flatMap((id) => (grounds.has(id) ? [[id, grounds.get(id) as Ground]] : [])));
}
