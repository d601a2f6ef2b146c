/** Puts a result where Salt's own runners put theirs, so that `jobs.lookup_jid` finds it, and it ages out with them. */
import { hostname } from "node:os";
import { join } from "node:path";
import type { MasterSettings } from "../../../config/settings.ts";
import type { Files } from "../../../io/io.ts";
import { packMap } from "../../../wire/msgpack.ts";
import { jobFolder } from "../../salt/job-folder.ts";
import { funArgsOf } from "../call-arguments.ts";
import type { Named } from "./bridged.ts";
import type { Outcome } from "./run.ts";

export async function recordRun(files: Files, settings: MasterSettings, request: Named, { value, success }: Outcome) {
  const { form, fun, jid, user, arg } = request;
  const [folder, id] = [jobFolder(settings, jid), `${hostname()}_master`];
  const about = { fun: `${form}.${fun}`, jid, user };
  const result = packMap({ ...about, success }, { fun_args: funArgsOf(arg), return: value });
  await files.makeDirectory(join(folder, id), 0o700);
  // The job is found by its load, so that comes last.
  const contents = {
    jid,
    [join(id, "return.p")]: packMap({}, { return: result }),
    ".load.p": packMap({ ...about, tgt: id }, { arg }),
  };
  for (const [name, data] of Object.entries(contents)) await files.write(join(folder, name), data, { mode: 0o600 });
}
