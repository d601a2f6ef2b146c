import { z } from "zod";

const orAbsent = <Value>(schema: z.ZodType<Value>) => schema.nullish().transform((value) => value ?? undefined);

/** Who is calling. It is plain data, so that a batch can keep it. */
export interface Principal {
  /** Undefined for the master's own user, who may give a job any name. */
  name: string | undefined;
  /** The module of `external_auth` that vouches for the name. Undefined for a Unix user. */
  eauth?: string | undefined;
  /** In the form of Salt's `auth_list`. Undefined for a caller who may do anything. */
  rules: unknown[] | undefined;
}

export const Principal: z.ZodType<Principal> = z.object({
  name: orAbsent(z.string()),
  eauth: orAbsent(z.string()),
  rules: orAbsent(z.array(z.unknown())),
});

export const OWNER: Principal = { name: undefined, rules: undefined };

/** Whoever knows the shared secret can pick any name, so a name alone proves nothing. */
export const isSameCaller = (one: Omit<Principal, "rules">, other: Omit<Principal, "rules">): boolean =>
  one.name === other.name && one.eauth === other.eauth;
