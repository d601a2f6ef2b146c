/** What a master tells its bus and its minions about sign-ins and new shared keys. */
import type { MasterSettings } from "../config/settings.ts";
import type { Context } from "../flow/context.ts";
import type { DownlinkHooks } from "../link/down/downlink.ts";
import { Fields } from "../wire/fields.ts";
import { pack, packMap } from "../wire/msgpack.ts";
import type { Events } from "./events.ts";
import type { Publisher } from "./publisher.ts";

const AUTH_EVENTS = {
  accepted: { result: true, act: "accept" },
  pending: { result: true, act: "pend" },
  rejected: { result: false, act: "reject" },
  denied: { result: false, act: "denied" },
  full: { result: false, act: "full" },
};

export function keyNews(
  { io, life, warnings }: Context,
  settings: Pick<MasterSettings, "auth_events" | "auth_events_autosign_grains" | "ping_on_rotate" | "timeout" | "user">,
  { events, publisher, newJid }: { events: Events; publisher: Publisher; newJid(): string },
): Pick<DownlinkHooks, "judged" | "rotated"> {
  // A minion cannot open this job, and so fetches the new key before one that matters.
  const pinging = life.pump("pinging after a change of key", async () => {
    const load = new Fields(pack({ fun: "test.ping", arg: [], tgt: "*", user: settings.user }), "a job");
    await publisher.publish({ jid: newJid(), load, deadline: io.clock.steady() + settings.timeout * 1000 });
    return false;
  });
  return {
    judged(id, pub, verdict, grains) {
      if (verdict === "denied") warnings.add("denied sign-ins under an id that has another key", { id });
      if (!settings.auth_events) return;
      const { result, act } = AUTH_EVENTS[verdict];
      const shown = grains && settings.auth_events_autosign_grains.includes(act);
      const data = packMap({ result, act, id, pub }, shown ? { autosign_grains: grains.packed } : {});
      events.fromThisHost({ tag: "salt/auth", data });
    },
    rotated() {
      events.fromThisHost({ tag: "key", data: pack({ rotate_aes_key: true }) });
      if (settings.ping_on_rotate) pinging.wake();
    },
  };
}
