import { z } from "zod";
import { procedure } from "../../wire/procedure.ts";

/** For a caller who signs in with a password. */
export const MAKE_TOKEN = procedure("access.make_token", z.object({}), z.object({ token: z.string() }));
