import { BATCH_RUNNERS } from "../batches/runners.ts";
import { CACHE_RUNNERS } from "./cache.ts";
import { listJobs } from "./job-list.ts";
import { JOB_RUNNERS } from "./jobs.ts";
import { MANAGE_RUNNERS } from "./manage.ts";
import { clearPillarCache } from "./pillar-cache.ts";
import type { Runner } from "./runner.ts";
import { stateEvent } from "./state.ts";
import { status } from "./status.ts";

const ALL = [
  ...JOB_RUNNERS,
  listJobs,
  ...MANAGE_RUNNERS,
  ...CACHE_RUNNERS,
  ...BATCH_RUNNERS,
  clearPillarCache,
  stateEvent,
  status,
];

export const RUNNERS: ReadonlyMap<string, Runner> = new Map(ALL.map((runner) => [runner.name, runner]));
