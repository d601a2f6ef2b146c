import { randomBytes } from "node:crypto";
import { clock } from "./clock.ts";
import { files } from "./files.ts";
import type { Io } from "./io.ts";
import { network } from "./network.ts";
import { processes } from "./processes.ts";
import { type RsaRequest, rsaThrough } from "./rsa-operations.ts";
import { Thread } from "./thread.ts";

const rsaThread = new Thread<RsaRequest, Uint8Array>(new URL("./rsa-worker.ts", import.meta.url));

/** The real outside world. */
export const system: Io = {
  clock,
  files,
  network,
  processes,
  random: { bytes: (count) => randomBytes(count), fraction: Math.random },
  rsa: rsaThrough((request) => rsaThread.call(request)),
};
