/** A key's SHA-256 fingerprint is kept in base64, which is half as long as the form that people compare. */
import { keyDigest } from "../wire/public-key.ts";

export const fingerOf = (pem: string): string => keyDigest(pem, "sha256", "base64");

export const showFinger = (finger: string): string =>
  Buffer.from(finger, "base64")
    .toString("hex")
    .replaceAll(/..(?!$)/g, "$&:");
