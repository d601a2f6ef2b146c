/** The variables that tell a template where it is. */
import { posix } from "node:path";
import { unsupported } from "../jinja/failures.ts";

function nameInRoot(path: string, sls: string): string {
  if (sls === "") return posix.basename(path);
  const stem = sls.replaceAll(".", "/");
  const name = [`${stem}.sls`, `${stem}/init.sls`].find((ending) => posix.normalize(path).endsWith(ending));
  // Each release of Salt does something else then.
  return name ?? unsupported(`Jinja in a file whose path does not end as its name '${sls}' does`);
}

export function placeVariables(path: string, sls: string): [name: string, value: string][] {
  const tplfile = nameInRoot(path, sls);
  const folder = tplfile.slice(0, Math.max(0, tplfile.lastIndexOf("/")));
  return Object.entries({
    tplpath: path,
    tplfile,
    tpldir: folder || ".",
    tpldot: folder.replaceAll("/", "."),
    slspath: folder,
    slsdotpath: folder.replaceAll("/", "."),
    slscolonpath: folder.replaceAll("/", ":"),
    sls_path: folder.replaceAll("/", "_"),
  });
}
