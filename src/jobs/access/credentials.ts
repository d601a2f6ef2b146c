import { z } from "zod";

const text = z.string().max(4096);

export const Password = z.object({ eauth: text, username: text, password: text });
export type Password = z.infer<typeof Password>;

/** What a caller offers in place of their Unix user. */
export const Credentials = z.union([z.object({ token: text }), Password]);
export type Credentials = z.infer<typeof Credentials>;
