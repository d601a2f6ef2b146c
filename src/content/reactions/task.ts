/** Renders one reaction file for one event, in the rendering thread. */
import { existsSync, realpathSync } from "node:fs";
import { encodeValue } from "../../python/encode.ts";
import { decodeValue, type Value } from "../../python/value.ts";
import { isInside } from "../files/query.ts";
import { type IgnoreSettings, ignoreRule } from "../files/roots/file-roots.ts";
import type { Templates } from "../render/templates.ts";

export interface ReactionSetup extends IgnoreSettings {
  /** Where imports are looked for. Without them, imports are declined. */
  roots: string[] | undefined;
  fileserver_followsymlinks: boolean;
}

const staysIn = (root: string, path: string): boolean =>
  existsSync(path) && isInside(realpathSync(root), realpathSync(path));

export function reactionTask(setup: ReactionSetup, templates: Templates) {
  const { roots, fileserver_followsymlinks: follows } = setup;
  const isIgnored = ignoreRule(setup);
  /** Salt fetches a reaction's imports from its file server. */
  const isServed = (root: string, path: string): boolean => !isIgnored(path) && (follows || staysIn(root, path));

  return ({ path, tag, data }: { path: string; tag: string; data: Uint8Array }): Uint8Array => {
    const variables = new Map<string, Value>([
      ["tag", tag],
      ["data", decodeValue(Buffer.from(data))],
    ]);
    const file = { path, saltenv: "base", sls: "", variables, isServed, ...(roots && { roots }) };
    return encodeValue(templates.render(file, { pillar: new Map(), opts: new Map() }));
  };
}
