/** The `log` module. Its messages are kept until the task ends, and the event loop then writes them. */
import type { Value } from "../../../python/value.ts";
import { TemplateError, Unsupported } from "../../jinja/failures.ts";
import { type Body, bind } from "../../jinja/objects.ts";
import { withSalt } from "../../jinja/releases.ts";
import { textOf } from "../../jinja/values/text.ts";

const MESSAGES_MAX = 100;
const TEXT_LENGTH_MAX = 4000;
const LEVELS = ["debug", "info", "warn", "error"] as const;

type Level = (typeof LEVELS)[number];

const FUNCTIONS = new Map<string, Level>([
  ["log.debug", "debug"],
  ["log.info", "info"],
  ["log.warning", "warn"],
  ["log.error", "error"],
  ["log.critical", "error"],
  ["log.exception", "error"],
]);

export interface Logged {
  messages: { level: Level; text: string }[];
  dropped: number;
}

/** No value makes Python's logging fail a render, so none does here. */
function wordsOf(message: Value): string {
  try {
    return withSalt("none", () => textOf(message)).slice(0, TEXT_LENGTH_MAX);
  } catch (error) {
    if (error instanceof Unsupported || error instanceof TemplateError) return `(not shown: ${error.message})`;
    throw error;
  }
}

export class TemplateLog {
  private logged: Logged | undefined;
  private readonly written: readonly Level[];

  /** `least` is the daemon's level. Formulas log whole pillars, so what is below it is not even put into words. */
  constructor(least = "silent") {
    const from = least === "trace" ? 0 : LEVELS.indexOf(least as Level);
    this.written = from < 0 ? [] : LEVELS.slice(from);
  }

  /** Undefined unless `name` is a function of this module. */
  find(name: string): Body | undefined {
    const level = FUNCTIONS.get(name);
    if (!level) return undefined;
    return (args, keywords) => {
      const [message = null] = bind(name, { message: undefined }, args, keywords);
      if (this.written.includes(level)) this.add(level, message);
      return true;
    };
  }

  take(): Logged | undefined {
    const { logged } = this;
    this.logged = undefined;
    return logged;
  }

  private add(level: Level, message: Value): void {
    this.logged ??= { messages: [], dropped: 0 };
    if (this.logged.messages.length < MESSAGES_MAX) this.logged.messages.push({ level, text: wordsOf(message) });
    else this.logged.dropped++;
  }
}
