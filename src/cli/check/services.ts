/** What a daemon finds wrong only as it starts its schedule and its file server. */
import { ConfigError, describeMistake } from "../../config/config-error.ts";
import { UPSTREAM } from "../../config/site/files.ts";
import { siteSalt } from "../../config/site-salt.ts";
import { builtIn } from "../../control/runners/inside/built-in.ts";
import { type ScheduledJob, scheduledJobs } from "../../exec/schedule/jobs.ts";
import { isTruthy } from "../../python/repr.ts";
import { type Check, listing, type Remark } from "./finding.ts";

const runnersOf = ({ fun, standIn }: ScheduledJob): string[] => [fun, standIn ?? fun];

export const checkSchedule: Check = ({ master }) => {
  let jobs: ScheduledJob[];
  try {
    jobs = scheduledJobs(master.schedule);
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    return error.mistakes.map((mistake) => ({ level: "blocker", text: describeMistake(mistake) }));
  }
  const needsSalt = (job: ScheduledJob): boolean =>
    master.schedule_returner.length > 0 ||
    isTruthy(job.options.get("returner")) ||
    runnersOf(job).some((fun) => !builtIn("runner", fun));
  const those = (chosen: (job: ScheduledJob) => boolean) =>
    jobs.filter(chosen).map(({ name, fun }) => ({ name, note: fun }));
  const hasSalt = "python" in siteSalt(master.brine.salt_python);
  return [
    ...listing("blocker", "These jobs need Salt, for their runner or their returner.", hasSalt ? [] : those(needsSalt)),
    ...listing(
      "blocker",
      "These jobs talk to Salt's reactor process, which Brine does not have.",
      those((job) => runnersOf(job).some((fun) => fun.startsWith("reactor."))),
    ),
  ];
};

export const checkBackends: Check = ({ master: { fileserver_backend }, uplink }): Remark[] => {
  if (fileserver_backend.length === 0) return [{ level: "blocker", text: "fileserver_backend names no backend." }];
  if (!fileserver_backend.includes(UPSTREAM)) return [];
  if (!uplink) return [{ level: "blocker", text: `The backend ${UPSTREAM} needs a master above; set syndic_master.` }];
  const text = `Salt passes over the backend ${UPSTREAM} in silence, so under Salt minions get only this host's files.`;
  return [{ level: "warning", text }];
};
