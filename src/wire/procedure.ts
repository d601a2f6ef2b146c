/** A named call, declared once for both of its ends. Each end checks what it is sent. */
import type { z } from "zod";
import { PeerError } from "./peer-error.ts";

export interface Procedure<Args, Answer> {
  name: string;
  args: z.ZodType<Args>;
  answer: z.ZodType<Answer>;
}

export interface Served<Asker> {
  name: string;
  run(args: unknown, asker: Asker): Promise<unknown>;
}

export const procedure = <Args, Answer>(
  name: string,
  args: z.ZodType<Args>,
  answer: z.ZodType<Answer>,
): Procedure<Args, Answer> => ({ name, args, answer });

export function serve<Args, Answer, Asker>(
  { name, args }: Procedure<Args, Answer>,
  handle: (args: Args, asker: Asker) => NoInfer<Answer> | Promise<NoInfer<Answer>>,
): Served<Asker> {
  return { name, run: async (given, asker) => handle(checked(args, given, `a call of ${name}`), asker) };
}

export function checked<Value>(schema: z.ZodType<Value>, value: unknown, what: string): Value {
  const { data, error } = schema.safeParse(value);
  if (error) throw new PeerError(`${what} is malformed at "${error.issues[0]?.path.join(".")}"`);
  return data;
}
