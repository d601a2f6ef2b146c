import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { loadMasterForTools } from "../../../src/config/load.ts";
import { contentRequests } from "../../../src/content/files/requests.ts";
import { clock } from "../../../src/io/clock.ts";
import { files } from "../../../src/io/files.ts";
import type { Io } from "../../../src/io/io.ts";
import { Fields } from "../../../src/wire/fields.ts";
import { pack, unpack } from "../../../src/wire/msgpack.ts";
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

  const handlers = contentRequests({ files, clock, ...io }, loadMasterForTools(folder));
  async function ask(cmd: string, load: object = {}): Promise<unknown> {
    const handler = handlers[cmd];
    if (!handler) throw new Error(`no handler for ${cmd}`);
    const reply = unpack(await handler(new Fields(pack({ saltenv: "base", loc: 0, ...load }), "a request")));
    // Salt reads bytes as text where it can.
    const { data } = reply as { data?: unknown };
    return data === undefined ? reply : { ...(reply as object), data: String(data) };
  }
  return { folder, at, ask };
}
