/** Where something was written. A fault of a whole file or folder has no line. */
export interface Place {
  file: string;
  line?: number;
}

export interface Mistake extends Place {
  setting?: string;
  problem: string;
}

export function describeMistake({ file, line, setting, problem }: Mistake): string {
  return [line === undefined ? file : `${file}:${line}`, setting, problem].filter(Boolean).join(": ");
}

/** Everything that is wrong with a config, one mistake to a line, so that one round of edits fixes it. */
export class ConfigError extends Error {
  override readonly name = "ConfigError";

  constructor(readonly mistakes: readonly Mistake[]) {
    super([...new Set(mistakes.map(describeMistake))].join("\n"));
  }
}
