import { createHash } from "node:crypto";
import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { loadMasterForTools } from "../../../src/config/load.ts";
import type { MasterSettings } from "../../../src/config/settings.ts";
import { GiB } from "../../../src/config/sizes.ts";
import type { Backend } from "../../../src/content/files/backend.ts";
import { FileServer } from "../../../src/content/files/file-server.ts";
import { fileRequests } from "../../../src/content/files/requests.ts";
import { rootsBackend } from "../../../src/content/files/roots/roots.ts";
import { Quota } from "../../../src/flow/budget.ts";
import { Life } from "../../../src/flow/life.ts";
import { clock } from "../../../src/io/clock.ts";
import { files } from "../../../src/io/files.ts";
import type { Io } from "../../../src/io/io.ts";
import { system } from "../../../src/io/system.ts";
import { Warnings } from "../../../src/observe/warnings.ts";
import { Fields } from "../../../src/wire/fields.ts";
import { pack, unpack } from "../../../src/wire/msgpack.ts";
import { ManualClock } from "../../flow/manual-clock.ts";
import { RecordedLog } from "../../observe/recorded-log.ts";
import { scratchFolder, writeFiles } from "../../support/scratch.ts";

/** A folder with several roots, links of every kind, and one file that is in no root. */
export function makeSite(settings: object = {}, io: Partial<Io> = {}) {
  const folder = scratchFolder();
  const at = (path: string): string => join(folder, path);
  const file_roots = {
    base: [at("first"), at("absent"), at("second")],
    2024: [at("second")],
    __env__: [at("envs/__env__")],
  };
  writeFiles(folder, {
    master: JSON.stringify({ root_dir: folder, file_roots, file_buffer_size: 4, ...settings }),
    "first/top.sls": "first top",
    "first/web/init.sls": "web",
    "first/web/edit.swp": "swap",
    "first/web/.git/HEAD": "head",
    "first/website": "",
    "first/what?": "odd",
    "second/top.sls": "second top",
    "second/extra": "extra",
    "envs/dev/top.sls": "dev top",
    "outside/secret": "secret",
  });
  mkdirSync(at("first/web/empty"));
  const links = { near: "init.sls", up: "../top.sls", far: at("outside"), nowhere: "gone", hollow: "empty" };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, at(`first/web/${name}`));

  const loaded = loadMasterForTools(folder);
  const backend = rootsBackend({ files, clock, ...io }, loaded);
  return { folder, at, backend, settings: loaded, ...serve([backend], loaded) };
}

/** `ask` gives the reply unpacked, and `reply` as it is sent. */
export function serve(backends: Backend[], settings: MasterSettings, connections = new Quota("connections", GiB)) {
  const handlers = fileRequests(new FileServer(backends), settings, connections);
  function reply(packed: Buffer, sender = "web1"): Promise<Buffer> {
    const load = new Fields(packed, "a request");
    const handler = handlers[load.needText("cmd")];
    if (!handler) throw new Error(`no handler for ${load.text("cmd")}`);
    return handler(load, sender);
  }
  async function ask(cmd: string, load: object = {}): Promise<unknown> {
    const value = unpack(await reply(pack({ cmd, saltenv: "base", loc: 0, ...load })));
    // Salt reads bytes as text where it can.
    const { data, gzip } = value as { data?: unknown; gzip?: number };
    return data === undefined || gzip ? value : { ...(value as object), data: String(data) };
  }
  /** As a minion does it. `meanwhile` runs after the first chunk. */
  async function download(path: string, saltenv = "base", meanwhile?: () => unknown): Promise<Buffer> {
    for (let whole = Buffer.alloc(0); ; ) {
      const chunk = new Fields(await reply(pack({ cmd: "_serve_file", saltenv, path, loc: whole.length })), "a chunk");
      if (whole.length === 0) await meanwhile?.();
      if (chunk.needBytes("data").length === 0) return whole;
      whole = Buffer.concat([whole, chunk.needBytes("data")]);
    }
  }
  return { ask, reply, download };
}

/** What a backend needs of a daemon, with a clock that the test moves. */
export function makeContext(disk = files) {
  const manual = new ManualClock();
  const log = new RecordedLog();
  const warnings = new Warnings(log, manual);
  return { io: { ...system, clock: manual, files: disk }, log, warnings, life: new Life(manual, warnings) };
}

export const hashOf = (data: string | Buffer) => ({
  hash_type: "sha256",
  hsum: createHash("sha256").update(data).digest("hex"),
});
