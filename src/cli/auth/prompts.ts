import { createInterface, type Interface } from "node:readline";
import { Writable } from "node:stream";
import { UsageError } from "../command.ts";

/** Asks on standard error, which leaves the output to results. The answers may also come down a pipe. */
export class Prompts {
  private input: { reader: Interface; lines: AsyncIterator<string> } | undefined;
  private echoing = true;

  async ask(name: string, answer: "shown" | "hidden"): Promise<string> {
    this.input ??= this.open();
    const { reader, lines } = this.input;
    reader.setPrompt(`${name}: `);
    if (process.stdin.isTTY) reader.prompt();
    this.echoing = answer === "shown";
    const { done, value } = await lines.next();
    if (process.stdin.isTTY && (done || !this.echoing)) process.stderr.write("\n");
    this.echoing = true;
    if (done) throw new UsageError(`--${name} is missing`);
    return value;
  }

  [Symbol.dispose](): void {
    this.input?.reader.close();
  }

  /** On a terminal, readline turns the echo off and does it itself, through `output`. */
  private open() {
    const output = new Writable({
      write: (chunk, _encoding, done) => {
        if (this.echoing) process.stderr.write(chunk);
        done();
      },
    });
    const reader = createInterface({ input: process.stdin, output, terminal: Boolean(process.stdin.isTTY) });
    return { reader, lines: reader[Symbol.asyncIterator]() };
  }
}
