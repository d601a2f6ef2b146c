/** Ids and jids come from peers and end up in paths and tags, so each is checked here first. */
import { PeerError } from "./peer-error.ts";

const FILE_NAME_BYTES_MAX = 255;

/** Whether `id` can name a file inside a key folder. Salt passes over dot files there. */
export function isValidId(id: string): boolean {
  return /^[^./\\\p{Cc}\ufffd][^/\\\p{Cc}\ufffd]*$/u.test(id) && Buffer.byteLength(id) <= FILE_NAME_BYTES_MAX;
}

export function checkId(id: string): string {
  if (!isValidId(id)) throw new PeerError(`${JSON.stringify(id.slice(0, 300))} is not a valid minion id`);
  return id;
}

export const isValidJid = (jid: string): boolean => /^[^/\\\p{Cc}]{1,128}$/u.test(jid);

export function checkJid(jid: string): string {
  if (!isValidJid(jid)) throw new PeerError(`${JSON.stringify(jid.slice(0, 300))} is not a valid jid`);
  return jid;
}
