import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { serve } from "../../wire/procedure.ts";
import type { Call } from "../call.ts";
import type { Core } from "../core.ts";
import { MAKE_TOKEN } from "./procedures.ts";

export function accessCalls(_context: Context, _settings: MasterSettings, { access }: Core): Call[] {
  return [{ ...serve(MAKE_TOKEN, (password) => access.external.makeToken(password)), openTo: "anyone" }];
}
