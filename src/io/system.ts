import { randomBytes } from "node:crypto";
import { children } from "./children.ts";
import { clock } from "./clock.ts";
import { files } from "./files.ts";
import type { Io } from "./io.ts";
import { network } from "./network.ts";
import { processes } from "./processes.ts";
import { rsa } from "./rsa.ts";

/** The real outside world. */
export const system: Io = {
  children,
  clock,
  files,
  network,
  processes,
  random: { bytes: (count) => randomBytes(count), fraction: Math.random },
  rsa,
};
