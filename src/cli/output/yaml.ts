import { yamlOf } from "../../python/yaml/emitter.ts";
import type { Outputter } from "./style.ts";

export const renderYaml: Outputter = (value, { output_indent: indent = 2 }) => yamlOf(value, indent < 0, indent);
