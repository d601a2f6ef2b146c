import { readFileSync } from "node:fs";
import { run, succeeded } from "../../test/support/command.ts";

/** The cores that this process may use. Linux lists them as in `0-3,8`. */
function allowedCores(): number[] {
  const list = /^Cpus_allowed_list:\s*(\S+)/m.exec(readFileSync("/proc/self/status", "latin1"))?.[1] ?? "";
  return list.split(",").flatMap((range) => {
    const [first = 0, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

async function confine(pids: number[], cores: number[]): Promise<void> {
  for (const pid of pids)
    succeeded(await run(["taskset", "--all-tasks", "--pid", "--cpu-list", cores.join(), `${pid}`]));
}

/** Keeps these processes off half of the cores while `work` runs. Unlike a lower priority, anyone can undo that. */
export async function withRoomFrom<Result>(pids: number[], work: () => Promise<Result>): Promise<Result> {
  const cores = allowedCores();
  await confine(pids, cores.slice(Math.floor(cores.length / 2)));
  const result = await work();
  await confine(pids, cores);
  return result;
}
