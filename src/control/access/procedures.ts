import { z } from "zod";
import { Password } from "../../jobs/access/credentials.ts";
import { procedure } from "../../wire/procedure.ts";

/** It takes the password, so that one token cannot be traded for the next. */
export const MAKE_TOKEN = procedure("access.make_token", Password, z.object({ token: z.string() }));
