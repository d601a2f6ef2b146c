import { z } from "zod";
import type { Fields } from "../../wire/fields.ts";
import { Unauthenticated } from "./refused.ts";

export const Password = z.object({
  eauth: z.string().max(255),
  username: z.string().regex(/^\P{Cc}{0,255}$/u),
  password: z.string().max(1024),
});
export type Password = z.infer<typeof Password>;

/** What a caller offers in place of their Unix user. */
export type Credentials = { token: string } | Password;

export function passwordIn(fields: Fields): Password {
  const [eauth, username, password] = ["eauth", "username", "password"].map((key) => fields.text(key));
  const { data } = Password.safeParse({ eauth, username, password });
  if (!data) throw new Unauthenticated("a sign-in needs eauth, username and password, as short texts");
  return data;
}

export const tokenIn = (fields: Fields): string => fields.text("token")?.slice(0, 1024) ?? "";

/** As in Salt, a token decides if there is one. */
export const credentialsIn = (fields: Fields): Credentials =>
  fields.has("token") ? { token: tokenIn(fields) } : passwordIn(fields);
