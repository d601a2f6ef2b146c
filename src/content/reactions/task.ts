import type { Value } from "../../python/value.ts";
import type { Templates } from "../render/templates.ts";

export const reactionTask =
  (_setup: object, templates: Templates) =>
  (path: string): Value =>
    templates.render({ path, saltenv: "base", sls: "" }, { pillar: new Map(), opts: new Map() });
