import { expect, test } from "bun:test";
import { hostMemory } from "../../src/config/host-memory.ts";
import { loadMaster } from "../../src/config/load.ts";
import { GiB, MiB, parseShare, parseSize } from "../../src/config/sizes.ts";
import { folderWith } from "./folder.ts";

const brineOf = (master: string) => loadMaster(folderWith({ master })).settings.brine;

test("the defaults", () => {
  expect(brineOf("root_dir: /r")).toMatchObject({
    store: "/r/var/cache/salt/master/brine/store.db",
    store_limit: 10 * GiB,
    outbox_limit: 2 * GiB,
    memory: Math.min(512 * MiB, Math.floor(hostMemory() / 4)),
    heartbeat_seconds: 5,
    stall_seconds: 30,
    link_compression: "auto",
    event_framing: "auto",
    event_bus: undefined,
    forward_events: { allow: [], deny: [], per_second: 1000, burst: 30_000 },
  });
});

test("settings that are given", () => {
  const given = "brine: {store: /s.db, memory: 50%, event_bus: {port: 4600}, forward_events: {deny: salt/beacon/*}}";
  expect(brineOf(given)).toMatchObject({
    store: "/s.db",
    memory: Math.floor(hostMemory() / 2),
    event_bus: { port: 4600, interface: "127.0.0.1" },
    forward_events: { deny: ["salt/beacon/*"] },
  });
});

test("MB is decimal, and MiB and M are binary", () => {
  const sizes = ["100", "100B", "2kB", "2KiB", "1.5 GB", "1.5g", "512Mi", "1TiB"];
  expect(sizes.map(parseSize)).toEqual([100, 100, 2000, 2048, 1.5e9, 1.5 * GiB, 512 * MiB, 1024 * GiB]);
});

test.each(["", "MiB", "-1M", "1,5G", "1e3", "2 gigs", "99999999TiB"])("%j is no size", (text) => {
  expect(parseSize(text)).toBeUndefined();
});

test("a share is at most the whole", () => {
  const shares = ["12.5%", "100 %", "101%", "25"];
  expect(shares.map((text) => parseShare(text, 1000))).toEqual([125, 1000, undefined, undefined]);
});

// biome-ignore format: a table
test.each([
  ["no cgroup", "", {}, 9000],
  ["no limit", "0::/a\n", { "a/memory.max": "max\n" }, 9000],
  ["a parent's limit", "0::/a/b\n", { "a/memory.max": "2000\n", "a/b/memory.max": "3000\n" }, 2000],
  ["cgroups v1 in a container", "3:cpu:/\n2:memory:/docker/x\n", { "memory/memory.limit_in_bytes": "4000\n" }, 4000],
])("the host's memory with %s", (_name, membership, limits, bytes) => {
  const files = Object.entries(limits).map(([name, limit]) => [`sys/fs/cgroup/${name}`, limit]);
  expect(hostMemory(folderWith({ "proc/self/cgroup": membership, ...Object.fromEntries(files) }), 9000)).toBe(bytes);
});
