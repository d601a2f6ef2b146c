/** The reason why a minion has no return, in red. */

import { spell } from "../../python/value.ts";
import { printable } from "./printable.ts";
import { Misfit, type Outputter } from "./style.ts";

export const renderNoReturn: Outputter = (value, { paint }) => {
  if (!(value instanceof Map)) throw new Misfit();
  const lines = [...value].flatMap(([id, reason]) => {
    if (typeof reason !== "string") throw new Misfit();
    const explained = reason.split("\n").map((line) => paint("red", `    ${printable(line)}`));
    return [`${paint("cyan", printable(spell(id)))}:`, ...explained];
  });
  return lines.join("\n");
};
