import type { Reader } from "../reader.ts";
import { GiB, size } from "../sizes.ts";
import * as is from "../values.ts";

export const ROOTS = "roots";
export const UPSTREAM = "upstream";

/** Salt still takes these older names. */
const backend = is.name.transform((name) => name.replace(/^(git|hg|svn|minion)$/, "$1fs"));

export const readFiles = (config: Reader) =>
  config.pick({
    fileserver_backend: is
      .listOf(backend)
      .transform((names) => [...new Set(names)])
      .default([ROOTS]),
    fileserver_events: is.flag.default(false),
    roots_update_interval: is.seconds.default(60),
    file_recv: is.flag.default(false),
    file_recv_max_size: is.number("a number of MiB, 0 or more", (value) => value >= 0).default(100),
  });

/** Under `brine:`. */
export const readOwnFiles = (brine: Reader) =>
  brine.pick({
    upstream_files_limit: size("1MiB").default(GiB),
    upstream_files_seconds: is.seconds.default(0),
  });

/** Those that the site's own Salt serves. */
export const bridgedBackends = (settings: { fileserver_backend: string[] }): string[] =>
  settings.fileserver_backend.filter((name) => name !== ROOTS && name !== UPSTREAM);
