/** This process's own program: running it again as a child, and replacing it under the same pid. */
import { dlopen, ptr } from "bun:ffi";
import { closeSync, fstatSync, readFileSync, readSync, realpathSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { resolve } from "node:path";
import { setCloseOnExec } from "./libc.ts";

/** `PID:DESCRIPTOR`. The bytes themselves are secret, and so are in a file that has no name. */
const BEQUEST = "BRINE_HANDOVER";
const MFD_CLOEXEC = 1;
const SIG_DFL = null;

const openLibc = () =>
  dlopen("libc.so.6", {
    execve: { args: ["ptr", "ptr", "ptr"], returns: "i32" },
    memfd_create: { args: ["ptr", "u32"], returns: "i32" },
    signal: { args: ["i32", "ptr"], returns: "ptr" },
  }).symbols;

/** As the process was started, before the runtime took its own options and added what it found in files. */
const startedWith = (what: "cmdline" | "environ"): string[] =>
  readFileSync(`/proc/self/${what}`, "latin1").split("\0").slice(0, -1);

const asText = (bytes: string): string => Buffer.from(bytes, "latin1").toString();
const asBytes = (text: string): string => Buffer.from(text).toString("latin1");

/** The path by which the executable was found, links and all. Call at the start, while that is still this one. */
export function executablePath(): string {
  const named = process.argv0.includes("/") ? resolve(process.argv0) : Bun.which(process.argv0);
  try {
    return named && realpathSync(named) === process.execPath ? named : process.execPath;
  } catch {
    return process.execPath;
  }
}

/** The executable and its script, by the paths that starting this process again would take. */
export function programPaths(): string[] {
  const script = startedWith("cmdline")
    .slice(1)
    .find((word) => !word.startsWith("-"));
  return [executablePath(), ...(script ? [asText(script)] : [])];
}

export interface Rerun {
  code: number | string;
  stdout: string;
  stderr: string;
}

/** Runs this process's command line with one word more. Aborting kills it. */
export async function runAgain(executable: string, word: string, input: string, signal: AbortSignal): Promise<Rerun> {
  const env = Object.fromEntries(startedWith("environ").map((entry) => asText(entry).split(/=(.*)/s, 2)));
  const child = Bun.spawn([executable, ...startedWith("cmdline").slice(1).map(asText), word], {
    env,
    stdio: [Buffer.from(input), "pipe", "pipe"],
    signal,
    killSignal: "SIGKILL",
  });
  const [stdout, stderr] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
  return { code: child.signalCode ?? child.exitCode ?? 1, stdout, stderr };
}

/** Throws on a system where a program cannot be replaced. */
export const checkReplaceable = (): void => void openLibc();

/** A signal that a handler has caught is lost with the program. From now on these end the process instead. */
export function stopCatching(signals: readonly NodeJS.Signals[]): void {
  for (const signal of signals) openLibc().signal(constants.signals[signal], SIG_DFL);
}

/**
 * Starts the same command line anew in this process, with `added` in its environment, and through `launcher` if there is
 * one. Returns only by throwing.
 */
export function replaceProgram(executable: string, added: Record<string, string>, launcher: string[] = []): never {
  const kept = startedWith("environ").filter((entry) => !Object.hasOwn(added, entry.split("=", 1)[0] ?? ""));
  const environment = cList([...kept, ...Object.entries(added).map((entry) => asBytes(entry.join("=")))]);
  const words = startedWith("cmdline");
  if (launcher.length > 0) words.splice(0, 1, ...[...launcher, executable].map(asBytes));
  const argv = cList(words);
  // Should the file have gone, the running executable is better than none.
  const paths = launcher.length > 0 ? launcher.slice(0, 1) : [executable, "/proc/self/exe"];
  for (const path of paths) openLibc().execve(Buffer.from(`${path}\0`), argv, environment);
  throw new Error(`cannot run ${paths[0]}`);
}

/** Replaces the program, and leaves the next one these bytes and descriptors. */
export function bequeath(executable: string, bequest: Uint8Array, descriptors: number[]): never {
  const file = openLibc().memfd_create(Buffer.from("brine-handover\0"), MFD_CLOEXEC);
  if (file < 0) throw new Error("cannot make a file in memory for the handover");
  writeFileSync(file, bequest);
  for (const descriptor of [file, ...descriptors]) setCloseOnExec(descriptor, false);
  return replaceProgram(executable, { [BEQUEST]: `${process.pid}:${file}` });
}

/** The pointers and what they point to are in one allocation, since the garbage collector follows none of them. */
function cList(texts: string[]): Buffer {
  let at = 8 * (texts.length + 1);
  const list = Buffer.from(new ArrayBuffer(texts.reduce((bytes, text) => bytes + text.length + 1, at)));
  for (const [index, text] of texts.entries()) {
    list.writeBigUInt64LE(BigInt(ptr(list) + at), 8 * index);
    at += list.write(text, at, "latin1") + 1;
  }
  return list;
}

/** The descriptor of a bequest that is for this process, and has not been taken. */
export function bequestFile(): number | undefined {
  const [pid, file] = process.env[BEQUEST]?.split(":").map(Number) ?? [];
  return pid === process.pid ? file : undefined;
}

/** What the program before this one left in the process, if there was one. */
export function takeBequest(): Buffer | undefined {
  const file = bequestFile();
  delete process.env[BEQUEST];
  if (file === undefined) return undefined;
  const bytes = Buffer.allocUnsafeSlow(fstatSync(file).size);
  for (let at = 0; at < bytes.length; ) at += readSync(file, bytes, at, bytes.length - at, at);
  closeSync(file);
  return bytes;
}
