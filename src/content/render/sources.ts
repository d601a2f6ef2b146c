/** A file is looked at for each render, so that no edit is missed, and is read again if it may have changed. */
import { isUtf8 } from "node:buffer";
import { readFileSync, type Stats } from "node:fs";
import { messageOf } from "../../observe/message.ts";
import { Lru } from "../files/lru.ts";
import { LimitExceeded, RenderFailure, TemplateError } from "../jinja/failures.ts";
import { isSettled, isUnchanged, statOf } from "./disk.ts";

const FILE_BYTES_MAX = 16 * 1024 * 1024;
const CACHE_BYTES = 8 * 1024 * 1024;
const ENTRY_BYTES = 500;

const sources = new Lru<{ stat: Stats; text: string }>(CACHE_BYTES);

function read(path: string, stat: Stats): string {
  if (stat.size > FILE_BYTES_MAX) throw new LimitExceeded(`the file has over ${FILE_BYTES_MAX} bytes`, path);
  const settled = isSettled(stat);
  const bytes = readFileSync(path);
  if (!isUtf8(bytes)) throw new TemplateError("the file is not UTF-8; save it as that", path);
  const text = bytes.toString();
  if (settled) sources.set(path, { stat, text }, ENTRY_BYTES + bytes.length);
  return text;
}

/** Undefined if there is no regular file. A byte-order mark and line ends are kept, as Salt keeps them. */
export function readSource(path: string): string | undefined {
  try {
    const stat = statOf(path);
    if (!stat?.isFile()) return undefined;
    const known = sources.get(path);
    return known && isUnchanged(known.stat, stat) ? known.text : read(path, stat);
  } catch (error) {
    throw error instanceof RenderFailure ? error : new TemplateError(`cannot be read: ${messageOf(error)}`, path);
  }
}
