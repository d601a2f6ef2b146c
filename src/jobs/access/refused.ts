import { PeerError } from "../../wire/peer-error.ts";

/** The caller is known, and may not do this. */
export class Refused extends PeerError {}

/** The caller's credentials are no good. */
export class Unauthenticated extends PeerError {}

/** The caller may try again soon. */
export class Busy extends PeerError {}

/** A caller's or a peer's text, fit for a message. */
export const quoted = (text: string): string =>
  JSON.stringify(text.slice(0, 255)).replaceAll(/\p{C}/gu, (hidden) => `\\u{${hidden.codePointAt(0)?.toString(16)}}`);
