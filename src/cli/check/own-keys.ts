/** Whether Brine would be who Salt was, to the minions below and the masters above. */
import { join } from "node:path";
import type { UplinkSettings } from "../../config/settings.ts";
import { files } from "../../io/files.ts";
import { rsa } from "../../io/rsa.ts";
import { openKeyPair } from "../../link/key-pair.ts";
import { messageOf } from "../../observe/message.ts";
import { fingerprint } from "../../wire/public-key.ts";
import type { Check, Remark } from "./finding.ts";

const FIRST_RUN: Remark = { level: "ok", text: "Brine would make one." };
const UNTRUSTED: Remark = { level: "blocker", text: "Brine would make one, which minions would not trust." };
const UNACCEPTED: Remark = { level: "warning", text: "Brine would make one, which the masters above must accept." };

async function checkKey(path: string, key_pass: string | null | undefined, ifMissing: Remark): Promise<Remark> {
  const pem = await files.read(path);
  if (!pem) return { ...ifMissing, text: `${path} does not exist. ${ifMissing.text}` };
  try {
    openKeyPair(rsa, path, pem.toString(), key_pass);
    return { level: "ok", text: `${path} can be used.` };
  } catch (error) {
    return { level: "blocker", text: `${messageOf(error)}.` };
  }
}

async function checkPinnedKey({
  pki_dir,
  pinned_key_file,
  master_finger,
  hash_type,
}: UplinkSettings): Promise<Remark[]> {
  const path = join(pki_dir, pinned_key_file);
  const pem = master_finger && (await files.read(path));
  if (!pem || fingerprint(pem.toString(), hash_type) === master_finger) return [];
  return [
    {
      level: "blocker",
      text: `syndic_finger is not the ${hash_type} fingerprint of ${path}, so no master would be trusted.`,
    },
  ];
}

export const checkOwnKeys: Check = async ({ master, uplink, accepted }) => {
  const own = await checkKey(
    join(master.pki_dir, "master.pem"),
    master.key_pass,
    accepted.length > 0 ? UNTRUSTED : FIRST_RUN,
  );
  if (!uplink) return [own];
  return [own, await checkKey(join(uplink.pki_dir, "minion.pem"), null, UNACCEPTED), ...(await checkPinnedKey(uplink))];
};
