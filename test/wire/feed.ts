import { expect, test } from "bun:test";
import fc from "fast-check";
import { Inbox } from "../../src/wire/inbox.ts";

export const SEEDED = { seed: 4505, numRuns: 200 };

export const hex = (text: string): Buffer => Buffer.from(text.replaceAll(" ", ""), "hex");
export const join = (...parts: (Uint8Array | string)[]): Buffer =>
  Buffer.concat(parts.map((part) => Buffer.from(part)));

/** Builds a decoder on the inbox, and returns its `next`. */
export type Open<T> = (inbox: Inbox) => () => T | undefined;

export function feed<T>(open: Open<T>, ...chunks: Buffer[]): { messages: T[]; left: Buffer } {
  const inbox = new Inbox();
  const next = open(inbox);
  const messages: T[] = [];
  for (const chunk of chunks) {
    inbox.push(Buffer.from(chunk));
    for (let message = next(); message !== undefined; message = next()) messages.push(message);
  }
  return { messages, left: inbox.bytes };
}

/** What every stream decoder owes, however the network cuts the stream. `unfinished` starts one more message. */
export function decoderContract<T>(open: Open<T>, stream: Buffer, messages: T[], unfinished: Buffer): void {
  const whole = { messages, left: Buffer.alloc(0) };

  test("decodes a whole stream", () => {
    expect(feed(open, stream)).toEqual(whole);
  });

  test("decodes it split at every byte", () => {
    for (let cut = 1; cut < stream.length; cut++) {
      expect(feed(open, stream.subarray(0, cut), stream.subarray(cut))).toEqual(whole);
    }
  });

  test("decodes it a byte at a time", () => {
    expect(feed(open, ...[...stream].map((byte) => Buffer.of(byte)))).toEqual(whole);
  });

  test("holds the last message back until its last byte", () => {
    expect(feed(open, stream.subarray(0, -1)).messages).toEqual(messages.slice(0, -1));
  });

  test("keeps trailing bytes for later", () => {
    expect(feed(open, join(stream, unfinished))).toEqual({ messages, left: unfinished });
  });

  test("blames only the peer for a damaged stream", () => {
    const damage = fc.array(fc.tuple(fc.nat(stream.length - 1), fc.nat(255)), { minLength: 1, maxLength: 4 });
    const property = fc.property(damage, (changes) => {
      const damaged = Buffer.from(stream);
      for (const [at, byte] of changes) damaged[at] = byte;
      expect(["nothing", "PeerError"]).toContain(thrownBy(() => feed(open, damaged)));
    });
    fc.assert(property, { ...SEEDED, numRuns: 2000 });
  });
}

export function thrownBy(run: () => unknown): string {
  try {
    run();
    return "nothing";
  } catch (error) {
    return (error as Error).name;
  }
}

/** The refusal must be a `PeerError`: anything else would stop the daemon, not one connection. */
export function expectRefusal(run: () => unknown, reason: string): void {
  expect(run).toThrow(reason);
  expect(thrownBy(run)).toBe("PeerError");
}
