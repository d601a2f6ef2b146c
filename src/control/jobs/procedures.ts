import { z } from "zod";
import { Explanation, Query } from "../../jobs/job-source.ts";
import { Survey } from "../../jobs/surveyor.ts";
import { procedure } from "../../wire/procedure.ts";

/** Whom a job would reach. `load` is as for a publish. */
export const SURVEY = procedure("jobs.survey", z.object({ load: z.instanceof(Buffer) }), Survey);

export const EXPLAIN = procedure("jobs.explain", Query, Explanation);
