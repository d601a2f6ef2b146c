import { z } from "zod";
import type { Context } from "../../flow/context.ts";
import type { SealedHandler } from "../../link/down/router.ts";
import { pack } from "../../wire/msgpack.ts";

const KEPT_AS = "peers' requests";
/** Every minion waits while a restart does. */
const RESTART_WAIT_MS = 500;
const INTERRUPTED = pack("The master was restarted before it could answer. The request was not carried out again.");

/** A restart in place serves unanswered requests again. One that starts something must not start it twice. */
export function servingOnce({ io, handover, life }: Context): (handler: SealedHandler) => SealedHandler {
  const interrupted = new Set(handover.kept(KEPT_AS, z.array(z.string())));
  const serving = new Map<string, (why: Error) => void>();
  handover.keep(KEPT_AS, () => [...serving.keys()]);
  life.whenStopping(() => {
    const giveUp = () => serving.values().forEach((reject) => void reject(new Error("the master is restarting")));
    if (life.restarting) life.whenStopped(io.clock.after(RESTART_WAIT_MS, giveUp));
  });

  return (handler) => async (load, id) => {
    const request = `${id}/${load.text("nonce")}`;
    if (interrupted.delete(request)) return INTERRUPTED;
    const { promise, resolve, reject } = Promise.withResolvers<Buffer>();
    serving.set(request, reject);
    handler(load, id).then(resolve, reject);
    return promise.finally(() => life.restarting || serving.delete(request));
  };
}
