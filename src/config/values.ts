/** The kinds of value that settings take. Each message completes the sentence "expected ...". */
import { z } from "zod";
import { LOG_LEVEL_NAMES, logLevelOf } from "./log-level.ts";

/** A value that `convert` understands, which it denies by returning undefined. */
function kind<T>(expected: string, convert: (value: unknown) => T | undefined) {
  return z.unknown().transform((input, context): T => {
    const value = convert(input);
    if (value !== undefined) return value;
    context.issues.push({ code: "custom", message: expected, input });
    return z.NEVER;
  });
}

/** Ids, environments and names made of digits reach us as numbers. */
function asText(value: unknown): string | undefined {
  return ["string", "number", "bigint"].includes(typeof value) ? String(value) : undefined;
}

export function textKind<T>(expected: string, convert: (text: string) => T | undefined) {
  return kind(expected, (value) => {
    const text = asText(value);
    return text === undefined ? undefined : convert(text);
  });
}

export const text = textKind("text", (value) => value);
export const name = textKind("a name", (value) => value || undefined);
export const path = textKind("a path", (value) => (/^[^\0]+$/.test(value) ? value : undefined));

/** Salt takes any text for true, even "False", so text is a mistake rather than something to guess at. */
export const flag = kind("True or False, without quotes", (value) =>
  typeof value === "boolean" || value === 0 || value === 1 || value === null ? Boolean(value) : undefined,
);

export function number(expected: string, fits: (value: number) => boolean) {
  return kind(expected, (value) => {
    const parsed = typeof value === "string" && /^\s*\d+(\.\d+)?\s*$/.test(value) ? Number(value) : value;
    return typeof parsed === "number" && Number.isFinite(parsed) && fits(parsed) ? parsed : undefined;
  });
}

export const isPort = (value: number): boolean => Number.isInteger(value) && value >= 1 && value <= 65_535;

export const port = number("a port from 1 to 65535", isPort);
export const count = number("a whole number above 0", (value) => Number.isSafeInteger(value) && value > 0);
export const seconds = number("a number of seconds, 0 or more", (value) => value >= 0);
export const keysize = number(
  "a key size from 1024 to 16384",
  (bits) => bits % 8 === 0 && bits >= 1024 && bits <= 16_384,
);

export function oneOf<const T extends string>(...choices: T[]) {
  const expected = new Intl.ListFormat("en-GB", { type: "disjunction" }).format(choices);
  return textKind(expected, (value) => choices.find((choice) => choice.toLowerCase() === value.toLowerCase()));
}

/** One value stands for a list of one. */
export function listOf<T>(item: z.ZodType<T>) {
  return z.preprocess(
    (value) => (value === null || value === "" ? [] : Array.isArray(value) ? value : [value]),
    z.array(item),
  );
}

export const mapping = z.record(z.string(), z.unknown(), "a mapping");

export const listenAddress = textKind("an address to listen on", (value) => {
  return value === "*" ? "0.0.0.0" : /^\[?([\w.:%-]+)\]?$/.exec(value)?.[1];
});

export const transport = oneOf("zeromq", "tcp");
export const hashType = oneOf("md5", "sha1", "sha224", "sha256", "sha384", "sha512");
export const signingAlgorithm = oneOf("PKCS1v15-SHA1", "PKCS1v15-SHA224");
export const logLevel = textKind(`one of ${LOG_LEVEL_NAMES.join(", ")}`, logLevelOf);
