import { Fields } from "../../wire/fields.ts";
import { PeerError } from "../../wire/peer-error.ts";

/** Undefined for anything but a sound map, so that what one peer sent cannot spoil a result about many. */
export function mapIn(packed: Buffer | undefined): Fields | undefined {
  try {
    return packed && new Fields(packed, "a value");
  } catch (error) {
    if (error instanceof PeerError) return undefined;
    throw error;
  }
}
