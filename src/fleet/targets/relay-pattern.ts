import { compileGlob } from "../../wire/glob.ts";

/**
 * Whether a path of relays passes through those of a `B@` pattern. No id has a slash, so `eu/paris` is a relay `paris`
 * directly below a relay `eu`.
 */
export function compileRelayPattern(
  pattern: string,
  spend?: Parameters<typeof compileGlob>[1],
): (path: readonly string[]) => boolean {
  const globs = pattern.split("/").map((glob) => compileGlob(glob, spend));
  return (path) =>
    path.some(
      (_, from) => from + globs.length <= path.length && globs.every((matches, at) => matches(path[from + at] ?? "")),
    );
}
