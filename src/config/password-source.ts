/** The modules of `external_auth`, which differ only in where they keep passwords. */
import { isAbsolute } from "node:path";
import type { Reader } from "./reader.ts";
import * as is from "./values.ts";

export interface PasswordFile {
  filename: string;
  filetype: "text" | "htpasswd" | "htdigest";
  hashtype: "plaintext" | "md5" | "sha256" | "sha512";
  field_separator: string;
  /** Fields count from 1. */
  username_field: number;
  password_field: number;
  realm: string | undefined;
}

export type PasswordSource = { secret: string } | PasswordFile;

const absolutePath = is.textKind("an absolute path", (text) => (isAbsolute(text) ? text : undefined));

/** `options` are the keys that begin with `^`. Undefined after a mistake. */
export function readPasswordFile(options: Reader): PasswordFile | undefined {
  const filename = options.get("^filename", absolutePath.optional());
  const file = {
    filetype: options.get("^filetype", is.oneOf("text", "htpasswd", "htdigest").default("text")),
    hashtype: options.get("^hashtype", is.oneOf("plaintext", "md5", "sha256", "sha512").default("plaintext")),
    field_separator: options.get("^field_separator", is.name.default(":")),
    username_field: options.get("^username_field", is.count.default(1)),
    password_field: options.get("^password_field", is.count.default(2)),
    realm: options.get("^realm", is.name.optional()),
  };
  if (file.filetype === "htdigest" && !file.realm) options.fail("^filetype", "htdigest needs ^realm");
  if (file.filetype === "text" && file.username_field === file.password_field) {
    const given = options.has("^password_field") ? "^password_field" : "^username_field";
    options.fail(given, "each user's name would be their password");
  }
  return filename === undefined ? undefined : { filename, ...file };
}
