/** All of a master's returners. Each follows the store by a cursor of its own, so none holds up a return or another. */
import type { MasterSettings } from "../../../config/settings.ts";
import { bridgedJobCache } from "../../../config/site/bridge.ts";
import type { Bus } from "../../../flow/bus.ts";
import type { Context } from "../../../flow/context.ts";
import { JobFollower } from "../../../jobs/job-follower.ts";
import { messageOf } from "../../../observe/message.ts";
import type { Store } from "../../../store/store.ts";
import { pack } from "../../../wire/msgpack.ts";
import type { Bridge } from "../bridge.ts";
import { Courier } from "./courier.ts";
import { EventReturner } from "./event-returner.ts";
import { JobCache } from "./job-cache.ts";

const CLEANING_SECONDS_MAX = 3600;

export async function openReturners(
  context: Context,
  settings: MasterSettings,
  { bridge, store, bus }: { bridge: Bridge; store: Store; bus: Bus },
) {
  const { ext_job_cache: external } = settings;
  const own = bridgedJobCache(settings);
  const courierTo = (setting: string, returner: string): Courier => {
    bridge.need(setting);
    return new Courier(context, bridge, returner);
  };
  const cacheOf = (setting: string, returner: string, withReturns: boolean): JobCache =>
    new JobCache(context, courierTo(setting, returner), `${setting} ${returner}`, withReturns);

  // With an `ext_job_cache`, the minions send their returns there themselves.
  const jobCache = own ? cacheOf("master_job_cache", own, settings.job_cache && !external) : undefined;
  const all = [
    ...(jobCache ? [jobCache] : []),
    ...(external && external !== own ? [cacheOf("ext_job_cache", external, false)] : []),
    ...settings.event_return.map((name) => new EventReturner(context, settings, courierTo("event_return", name), bus)),
  ];
  const followings = all.map(({ following }) => following);
  const followers = await JobFollower.openAll(context, store, "returners", followings);
  return {
    jobCache,
    status: (): object => Object.fromEntries(all.map(({ following, status }) => [following.name, status])),
    start(): void {
      for (const [index, follower] of followers.entries()) all[index]?.start(follower);
      if (own) keepCleaning(context, bridge, own, settings.loop_interval);
    },
  };
}

/** As Salt's master does. It also keeps a worker warm for the `salt` command, which waits for its job to be saved. */
function keepCleaning({ life, warnings }: Context, bridge: Bridge, returner: string, seconds: number): void {
  const cleaning = life.pump("removing old jobs from the job cache", async () => {
    try {
      await bridge.ask("returners.clean", pack({ returner }), { once: true, timeoutSeconds: CLEANING_SECONDS_MAX });
    } catch (error) {
      if (!life.stopping) warnings.add("a returner could not remove old jobs", { returner, cause: messageOf(error) });
    }
    return false;
  });
  life.every(seconds * 1000, () => cleaning.wake());
  cleaning.wake();
}
