import type { Principal } from "../../jobs/access/principal.ts";
import { Fields } from "../../wire/fields.ts";
import { serve } from "../../wire/procedure.ts";
import type { Call } from "../call.ts";
import type { Core } from "../core.ts";
import { EXPLAIN, SURVEY } from "./procedures.ts";

export function jobCalls({ access, surveyor, source }: Core): Call[] {
  const survey = serve(SURVEY, async ({ load }, caller: Principal) => {
    return surveyor.survey(await access.admit(caller, new Fields(load, "a job")));
  });
  const explain = serve(EXPLAIN, async (query, caller: Principal) => {
    await access.checkRead(caller, query.jid);
    return source.explain(query);
  });
  return [survey, explain].map((served) => ({ ...served, openTo: "anyone" }));
}
