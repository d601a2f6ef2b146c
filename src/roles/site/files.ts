import { join } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import { bridgedBackends, ROOTS, UPSTREAM } from "../../config/site/files.ts";
import { BridgedBackend, type KeptAnswer } from "../../content/files/bridged/bridged.ts";
import { tellsOfUpdate, Updates } from "../../content/files/bridged/updates.ts";
import { FileServer } from "../../content/files/file-server.ts";
import { Lru } from "../../content/files/lru.ts";
import { fileRequests } from "../../content/files/requests.ts";
import { findChanges } from "../../content/files/roots/changes.ts";
import { rootsBackend } from "../../content/files/roots/roots.ts";
import { Uploads } from "../../content/files/uploads.ts";
import { DiskCache } from "../../content/files/upstream/disk-cache.ts";
import { UpstreamBackend } from "../../content/files/upstream/upstream.ts";
import type { Context } from "../../flow/context.ts";
import { slow } from "../../link/down/router.ts";
import type { MastersAbove } from "../../link/up/asker.ts";
import { pack } from "../../wire/msgpack.ts";
import type { Service, SiteParts } from "./service.ts";

/** Of `brine.memory`, and on top of it. */
const CACHE_SHARE = 1 / 8;

export async function wireFiles(context: Context, settings: MasterSettings, parts: SiteParts): Promise<Service> {
  const names = settings.fileserver_backend;
  const upstream =
    names.includes(UPSTREAM) && parts.mastersAbove
      ? await openUpstream(context, settings, parts.mastersAbove)
      : undefined;
  const kept = new Lru<KeptAnswer>(settings.brine.memory * CACHE_SHARE);
  const bridged = bridgedBackends(settings).map((name) => {
    parts.bridge.need(`fileserver_backend: ${name}`);
    return new BridgedBackend(context, name, { bridge: parts.bridge, kept, pieceBytes: settings.file_buffer_size });
  });
  const backends = [rootsBackend(context.io, settings), ...bridged, ...(upstream ? [upstream] : [])];
  const server = new FileServer(names.flatMap((name) => backends.filter((each) => each.name === name)));
  const reads = fileRequests(server, settings, context.budget.quotas.connections);
  if (upstream || bridged.length > 0) for (const handler of Object.values(reads)) slow(handler);
  const uploads = new Uploads(context, settings);
  const pushed = bridged.find(({ name }) => name === "minionfs");

  return {
    requests: {
      ...reads,
      async _file_recv(load, sender) {
        const stored = await uploads.receive(load, sender);
        if (stored) pushed?.updated();
        return pack(stored);
      },
    },
    status: () => ({ ...(upstream && { upstream_files: upstream.figures }) }),
    start() {
      if (context.io.rehearsal) return;
      for (const backend of bridged) {
        parts.events.watchThisHost((event) => tellsOfUpdate(event) && backend.updated());
        void new Updates(context, parts.bridge, backend).run();
      }
      if (settings.fileserver_events && names.includes(ROOTS)) announceChanges(context, settings, parts);
    },
  };
}

async function openUpstream(context: Context, { brine, cachedir }: MasterSettings, mastersAbove: MastersAbove) {
  const cache = await DiskCache.open(context.io.files, join(cachedir, "brine/upstream"), brine.upstream_files_limit);
  const parts = { masters: mastersAbove, cache, memoryBytesMax: brine.memory * CACHE_SHARE };
  return new UpstreamBackend(context, parts, brine.upstream_files_seconds * 1000);
}

function announceChanges({ io, life }: Context, settings: MasterSettings, { events }: SiteParts): void {
  const scanning = life.pump("looking for changes in file_roots", async () => {
    events.fromThisHost({ tag: "salt/fileserver/roots/update", data: pack(await findChanges(io.files, settings)) });
    return false;
  });
  scanning.wake();
  life.every(Math.min(Math.max(settings.roots_update_interval, 1), 86_400) * 1000, () => scanning.wake());
}
