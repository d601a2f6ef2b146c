/** Sizes that both ends of a link rely on. */

/** The most of a message that a frame holds, before any compression. Up to version 2, only the last may hold less. */
export const CHUNK_BYTES = 64 * 1024;
export const CHUNK_BYTES_MIN = 8 * 1024;
/** A receipt is due each time that the chunks' bytes, as they travel, pass a multiple of this. */
export const RECEIPT_BYTES = 8 * 1024;
/** A message above this is large. */
export const UNASKED_BYTES_MAX = 256 * 1024;
/** Without what a lane is lent. */
export const CREDIT_MAX = 1024 * 1024;
/** Of messages, sent or unpacked by one link before the event loop gets its turn back. */
export const BYTES_PER_TURN = 1024 * 1024;
