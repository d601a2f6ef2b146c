import type { Log } from "../../src/observe/log.ts";

export class RecordedLog implements Log {
  readonly lines: { level: keyof Log; message: string; [detail: string]: unknown }[] = [];
  readonly debug = this.writer("debug");
  readonly info = this.writer("info");
  readonly warn = this.writer("warn");
  readonly error = this.writer("error");

  get messages(): string[] {
    return this.lines.map(({ message }) => message);
  }

  private writer(level: keyof Log) {
    return (first: unknown, message = ""): void => {
      this.lines.push(typeof first === "string" ? { level, message: first } : { ...(first as object), level, message });
    };
  }
}
