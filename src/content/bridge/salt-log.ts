/** What workers write to standard error: Salt's log as lines of JSON, and whatever else their code prints there. */
import { z } from "zod";
import type { Context } from "../../flow/context.ts";
import { RateLimit } from "../../flow/rate-limit.ts";

const LINES_PER_SECOND = 20;
const LINES_AT_ONCE = 200;
const LINE_BYTES_MAX = 32 * 1024;
const TEXT_LENGTH_MAX = 4000;
const NEWLINE = 0x0a;

const Entry = z.object({ level: z.enum(["debug", "info", "warn", "error"]), logger: z.string(), text: z.string() });
type Entry = z.infer<typeof Entry>;

function entryOf(line: string): Entry {
  try {
    return Entry.parse(JSON.parse(line));
  } catch {
    return { level: "warn", logger: "stderr", text: line.slice(0, TEXT_LENGTH_MAX) };
  }
}

export class SaltLog {
  private readonly rate: RateLimit;

  constructor(private readonly context: Pick<Context, "io" | "log" | "warnings">) {
    this.rate = new RateLimit(context.io.clock, LINES_PER_SECOND, LINES_AT_ONCE);
  }

  /** Gives the function that takes one worker's output. */
  reader(): (chunk: Buffer) => void {
    let begun: Buffer = Buffer.alloc(0);
    return (chunk) => {
      let rest = Buffer.concat([begun, chunk]);
      for (let end = rest.indexOf(NEWLINE); end >= 0; end = rest.indexOf(NEWLINE)) {
        if (end > 0) this.write(entryOf(rest.toString("utf8", 0, end)));
        rest = rest.subarray(end + 1);
      }
      begun = rest.subarray(0, LINE_BYTES_MAX);
    };
  }

  write({ level, logger, text }: Entry): void {
    const { log, warnings } = this.context;
    if (this.rate.admits("")) log[level]({ salt: logger }, text);
    else warnings.add("dropped lines of Salt's log, which came too fast");
  }
}
