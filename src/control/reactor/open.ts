import type { MasterSettings } from "../../config/settings.ts";
import type { ReactorMap } from "../../config/site/automation.ts";
import type { Bridge } from "../../content/bridge/bridge.ts";
import type { Renderer } from "../../content/render/renderer.ts";
import type { Context } from "../../flow/context.ts";
import type { WantedTags } from "../../jobs/wanted-tags.ts";
import { messageOf } from "../../observe/message.ts";
import { Lineage } from "./lineage.ts";
import { MapFile } from "./map-file.ts";
import { ReactionFiles } from "./reaction-files.ts";
import { Reactor, type ReactorParts } from "./reactor.ts";

const REREAD_MS = 1000;

type Parts = Omit<ReactorParts, "files" | "lineage"> & { bridge: Bridge; renderer: Renderer; wanted: WantedTags };

export async function openReactor(context: Context, settings: MasterSettings, parts: Parts): Promise<Reactor> {
  const { io, life, warnings } = context;
  const files = new ReactionFiles(io.files, settings, parts);
  const reactor = new Reactor(context, settings, {
    ...parts,
    files,
    lineage: new Lineage(settings.brine.reactor_repeats),
  });

  async function follow({ rules, skipped }: ReactorMap): Promise<void> {
    for (const entry of skipped) warnings.add('skipped an entry of reactor that is not "- TAG: FILES"', { entry });
    await reactor.follow(rules);
    parts.wanted.askFor(rules.map(({ tag }) => tag));
  }

  if (typeof settings.reactor !== "string") {
    await follow(settings.reactor);
    return reactor;
  }
  const file = new MapFile(io.files, settings.reactor);
  let unfollowed: ReactorMap | undefined;
  async function reread(): Promise<false> {
    const changed = await file.changed().catch((error) => {
      warnings.add("could not read the reactor's rules, so they stay as they were", {
        file: file.path,
        cause: messageOf(error),
      });
      return undefined;
    });
    unfollowed = changed ?? unfollowed;
    if (unfollowed && !life.stopping) await follow(unfollowed);
    unfollowed = undefined;
    return false;
  }
  await reread();
  const rereading = life.pump("changing the reactor's rules", reread);
  life.every(REREAD_MS, () => rereading.wake());
  return reactor;
}
