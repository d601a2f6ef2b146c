/** What can stop a tree from growing on one machine. */
import { readdirSync } from "node:fs";
import { hostMemory } from "../../src/config/host-memory.ts";
import { messageOf } from "../../src/observe/message.ts";
import { availableMemory, ephemeralPorts, filesMax } from "../crowd/limits.ts";
import { format, MIB } from "../figures.ts";
import type { GrowingTree } from "./growing-tree.ts";

/** Generous: a relay with 1,000 minions had a PSS of 65 MiB, and a minion takes 20 KB of a swarm and 20 of the kernel. */
const BYTES = { base: 600 * MIB, relay: 100 * MIB, minion: 64 * 1024 };
const RESERVE_BYTES = 512 * MIB;
/** A subscription and a request connection. Only the few that are signing in have a third. */
const FILES_PER_MINION = 2;
const SPARE_FILES = 200;
const WATCH_MS = 500;

export class Obstacle extends Error {
  constructor(
    readonly kind: "memory" | "files" | "ports" | "time" | "a fault",
    detail: string,
  ) {
    super(detail);
  }
}

const mib = (bytes: number): string => `${format(Math.round(bytes / MIB))} MiB`;

/** Throws an `Obstacle` for a size that cannot fit. Call it before anything has started. */
export function checkRoom(relays: number, minionsEach: number): void {
  const bytes = BYTES.base + relays * (BYTES.relay + minionsEach * BYTES.minion);
  const room = Math.min(hostMemory(), availableMemory()) - RESERVE_BYTES;
  if (bytes > room) throw new Obstacle("memory", `it needs about ${mib(bytes)}, and ${mib(room)} can be spared`);
  if (minionsEach > ephemeralPorts()) {
    throw new Obstacle("ports", `each relay's minions need ${minionsEach} ports, and there are ${ephemeralPorts()}`);
  }
  const files = minionsEach * FILES_PER_MINION + SPARE_FILES;
  if (files > filesMax()) throw new Obstacle("files", `a relay needs ${files} files, and may have ${filesMax()}`);
}

/** Undefined for a process that has ended. */
function filesOf(pid: number): number | undefined {
  try {
    return readdirSync(`/proc/${pid}/fd`).length;
  } catch {
    return undefined;
  }
}

/** A lack of files or ports shows only as a wait that runs out, so the processes are looked at first. */
function explain(tree: GrowingTree, error: unknown): Obstacle {
  const named = [
    ...tree.hosts.flatMap(({ id, daemons }) => daemons.map(({ pid }) => ({ name: id, pid }))),
    ...tree.swarmPids.map((pid) => ({ name: `swarm process ${pid}`, pid })),
  ];
  for (const { name, pid } of named) {
    const files = filesOf(pid);
    if (files === undefined) return new Obstacle("a fault", `${name} has ended, with ${mib(availableMemory())} free`);
    if (files >= filesMax() - 1) return new Obstacle("files", `${name} has all of its ${filesMax()} files open`);
  }
  if (error instanceof Obstacle) return error;
  const message = messageOf(error);
  return new Obstacle(/would need \d+ ports/.test(message) ? "ports" : "a fault", message);
}

/** Gives up on `work` when the time is over or memory runs low. Whatever goes wrong, it throws an `Obstacle`. */
export async function guarded<Result>(tree: GrowingTree, seconds: number, work: Promise<Result>): Promise<Result> {
  const { promise: stopped, reject: stop } = Promise.withResolvers<never>();
  const timer = setTimeout(() => stop(new Obstacle("time", `the step took over ${seconds} s`)), seconds * 1000);
  const watch = setInterval(() => {
    const bytes = availableMemory();
    if (bytes < RESERVE_BYTES) stop(new Obstacle("memory", `only ${mib(bytes)} were left`));
  }, WATCH_MS);
  try {
    return await Promise.race([work, stopped]);
  } catch (error) {
    throw explain(tree, error);
  } finally {
    clearTimeout(timer);
    clearInterval(watch);
  }
}
