import { z } from "zod";
import type { Context } from "../../flow/context.ts";
import type { SealedHandler } from "../../link/down/router.ts";
import { pack } from "../../wire/msgpack.ts";

const KEPT_AS = "peers' requests";
const INTERRUPTED = pack("The master was restarted before it could answer. The request was not carried out again.");

/** A restart in place serves unanswered requests again. One that starts something must not start it twice. */
export function servingOnce({ handover, life }: Context): (handler: SealedHandler) => SealedHandler {
  const interrupted = new Set(handover.kept(KEPT_AS, z.array(z.string())));
  const serving = new Set<string>();
  handover.keep(KEPT_AS, () => [...serving]);
  return (handler) => async (load, id) => {
    const request = `${id}/${load.text("nonce")}`;
    if (interrupted.delete(request)) return load.text("cmd") === "minion_pub" ? pack({}) : INTERRUPTED;
    serving.add(request);
    try {
      return await handler(load, id);
    } finally {
      if (!life.restarting) serving.delete(request);
    }
  };
}
