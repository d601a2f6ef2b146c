/** An error with a code, as the system and SQLite give them. */
export const codedError = (code: string, message: string): Error =>
  Object.assign(new Error(`${code}: ${message}`), { code });
