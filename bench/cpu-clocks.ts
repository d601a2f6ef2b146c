/** Linux's CPU clocks, which count in nanoseconds where /proc/PID/stat counts in hundredths of a second. */
import { dlopen, ptr } from "bun:ffi";

const CLOCK_THREAD_CPUTIME_ID = 3;

const openLibc = () => dlopen("libc.so.6", { clock_gettime: { args: ["i32", "ptr"], returns: "i32" } }).symbols;
let libc: ReturnType<typeof openLibc> | undefined;

function readMs(clock: number): number {
  libc ??= openLibc();
  const time = new BigInt64Array(2);
  libc.clock_gettime(clock, ptr(time));
  return Number(time[0]) * 1e3 + Number(time[1]) / 1e6;
}

/** With threads that have ended, and 0 if the process has gone. The id is the one that `clock_getcpuclockid` makes. */
export const processCpuMs = (pid: number): number => readMs((~pid << 3) | 2);

export const threadCpuMs = (): number => readMs(CLOCK_THREAD_CPUTIME_ID);
