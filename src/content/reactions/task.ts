/** Renders one reaction file for one event, in the rendering thread. */
import { encodeValue } from "../../python/encode.ts";
import { decodeValue, type Value } from "../../python/value.ts";
import type { Templates } from "../render/templates.ts";

export interface ReactionSetup {
  /** Where imports are looked for. Without them, imports are declined. */
  roots: string[] | undefined;
}

export const reactionTask =
  ({ roots }: ReactionSetup, templates: Templates) =>
  ({ path, tag, data }: { path: string; tag: string; data: Uint8Array }): Uint8Array => {
    const variables = new Map<string, Value>([
      ["tag", tag],
      ["data", decodeValue(Buffer.from(data))],
    ]);
    const file = { path, saltenv: "base", sls: "", variables, ...(roots && { roots }) };
    return encodeValue(templates.render(file, { pillar: new Map(), opts: new Map() }));
  };
