import type { ArgDef } from "citty";

export const aliasesOf = (arg: ArgDef): string[] => ("alias" in arg ? [arg.alias ?? []].flat() : []);
export const isShort = (alias: string): boolean => alias.length === 1;
