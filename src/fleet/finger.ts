/** A key's SHA-256 fingerprint is kept in base64, which is half as long as the form that people compare. */
import { fingerprint } from "../wire/public-key.ts";

export const fingerOf = (pem: string): string =>
  Buffer.from(fingerprint(pem, "sha256").replaceAll(":", ""), "hex").toString("base64");

export const showFinger = (finger: string): string =>
  Buffer.from(finger, "base64")
    .toString("hex")
    .replaceAll(/..(?!$)/g, "$&:");
