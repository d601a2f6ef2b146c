/** Files are read afresh for each render, so that no edit can be missed. What is made of them is cached by their text. */
import { isUtf8 } from "node:buffer";
import { readFileSync, type Stats, statSync } from "node:fs";
import { messageOf } from "../../observe/message.ts";
import { LimitExceeded, TemplateError } from "../jinja/failures.ts";

const FILE_BYTES_MAX = 16 * 1024 * 1024;

function statOf(path: string): Stats | undefined {
  try {
    return statSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOTDIR") return undefined;
    throw error;
  }
}

function bytesOf(path: string): Buffer | undefined {
  const stat = statOf(path);
  if (!stat?.isFile()) return undefined;
  if (stat.size > FILE_BYTES_MAX) throw new LimitExceeded(`the file has over ${FILE_BYTES_MAX} bytes`, path);
  return readFileSync(path);
}

/** Undefined if there is no regular file. A byte-order mark and line ends are kept, as Salt keeps them. */
export function readSource(path: string): string | undefined {
  let bytes: Buffer | undefined;
  try {
    bytes = bytesOf(path);
  } catch (error) {
    throw error instanceof LimitExceeded ? error : new TemplateError(`cannot be read: ${messageOf(error)}`, path);
  }
  if (bytes && !isUtf8(bytes)) throw new TemplateError("the file is not UTF-8; save it as that", path);
  return bytes?.toString();
}
