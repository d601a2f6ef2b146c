import { z } from "zod";

/** The most that a request may hold unless it comes from the master's own user. A refusal keeps it for a while. */
export const GUEST_REQUEST_BYTES_MAX = 1024 * 1024;

export const Password = z.object({
  eauth: z.string().max(255),
  username: z.string().regex(/^\P{Cc}{0,255}$/u),
  password: z.string().max(1024),
});
export type Password = z.infer<typeof Password>;

/** What a caller offers in place of their Unix user. */
export const Credentials = z.union([z.object({ token: z.string().max(1024) }), Password]);
export type Credentials = z.infer<typeof Credentials>;
