import { totalmem } from "node:os";
import { join } from "node:path";
import { readOrEmpty } from "./disk.ts";

/** `/a/b` gives `/`, `/a` and `/a/b`. */
function lineage(group: string): string[] {
  const parts = group.split("/");
  return parts.map((_, depth) => parts.slice(0, depth + 1).join("/") || "/");
}

/** A container may see its own group at the root under the host's name for it, so every ancestor is tried. */
function limitFiles(membership: string): string[] {
  const [, controllers, group] = /^\d+:([^:]*):(\/.*)$/.exec(membership) ?? [];
  if (controllers === undefined || group === undefined) return [];
  if (controllers === "") return lineage(group).map((folder) => join(folder, "memory.max"));
  if (!controllers.split(",").includes("memory")) return [];
  return lineage(group).map((folder) => join(controllers, folder, "memory.limit_in_bytes"));
}

/** The most memory this process can have: the machine's, or the tightest limit of its cgroups, v1 or v2. */
export function hostMemory(root = "/", machineBytes = totalmem()): number {
  const limits = readOrEmpty(join(root, "proc/self/cgroup"))
    .split("\n")
    .flatMap(limitFiles)
    .map((file) => Number(readOrEmpty(join(root, "sys/fs/cgroup", file))))
    .filter((limit) => limit > 0);
  return Math.min(machineBytes, ...limits);
}
