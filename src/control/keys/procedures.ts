/** `path` leads to a relay, and is empty for the master that is called. A fingerprint here is always SHA-256. */
import { z } from "zod";
import { KEY_STATES } from "../../fleet/key-folders.ts";
import { isValidId } from "../../wire/names.ts";
import { procedure } from "../../wire/procedure.ts";

export const KEY_ACTS = ["accept", "reject", "delete"] as const;
export type KeyAct = (typeof KEY_ACTS)[number];
export const KEYS_PER_CALL = 200;

const id = z.string().refine(isValidId);
const path = z.array(id);
const KeyRef = z.object({ id, state: z.enum(KEY_STATES), finger: z.string().nullable() });
export type KeyRef = z.infer<typeof KeyRef>;
const keys = z.array(KeyRef).max(KEYS_PER_CALL);

const Relay = z.object({ path, reports: z.boolean(), current: z.boolean(), unlisted: z.number() });
export type RelayStanding = z.infer<typeof Relay>;

const Change = z.object({
  keys,
  user: z.string().max(255),
  /** Null leaves it to that master's `rotate_aes_key`. */
  rotate: z.boolean().nullable(),
  preserve: z.boolean(),
});
export type Change = z.infer<typeof Change>;

/** For each key its PEM, or null if it has gone. */
const Pems = z.array(z.string().nullable());
/** For each key why it was not changed, or null. */
const Problems = z.array(z.string().nullable());

export const LOWER_RELAYS = procedure("keys.relays", z.object({}), z.array(Relay));
/** A page, in an order of its own. `next` is the `after` of the following one. */
export const FIND_KEYS = procedure(
  "keys.find",
  z.object({ path, globs: z.array(z.string()), after: z.string() }),
  z.object({ keys: z.array(KeyRef), next: z.string().nullable() }),
);
export const READ_KEYS = procedure("keys.read", z.object({ path, keys }), Pems);
/** One for each act, since a caller may be allowed only some. */
export const changeKeysCall = (act: KeyAct) => procedure(`keys.${act}`, Change.extend({ path }), Problems);

/** Puts changed approvals in force. Answers with the relays whose key a minion shares. */
export const REREAD_RELAYS = procedure(
  "keys.reread_relays",
  z.object({ forgetMinions: z.array(id) }),
  z.array(z.string()),
);

export const READ_QUESTION = procedure("keys.read", z.object({ keys }), Pems);
export const CHANGE_QUESTION = procedure("keys.change", Change.extend({ act: z.enum(KEY_ACTS) }), Problems);
