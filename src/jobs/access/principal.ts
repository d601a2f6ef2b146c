/** Who is calling. It is plain data, so that a batch can keep it. */
export interface Principal {
  /** Undefined for the master's own user, who may give a job any name. */
  name: string | undefined;
  /** In the form of Salt's `auth_list`. Undefined for a caller who may do anything. */
  rules: unknown[] | undefined;
}

export const OWNER: Principal = { name: undefined, rules: undefined };
