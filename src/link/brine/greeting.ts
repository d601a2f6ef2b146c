import { version as release } from "../../../package.json";
import type { Context } from "../../flow/context.ts";
import { creditToGive } from "./credit.ts";
import { type Compression, type Greeting, LINK_VERSION } from "./messages.ts";

export type OwnGreeting = Omit<Greeting, "relay">;

/** What an offer and a welcome both say. */
export function greeting(
  context: Context,
  store: string,
  heartbeatSeconds: number,
  zstd: Compression = "auto",
): OwnGreeting {
  return {
    version: LINK_VERSION,
    release,
    store,
    nonce: context.io.random.bytes(16).toString("hex"),
    heartbeat_ms: Math.max(10, heartbeatSeconds * 1000),
    item_bytes: context.budget.messageBytesMax,
    credit: creditToGive(context),
    zstd,
  };
}
