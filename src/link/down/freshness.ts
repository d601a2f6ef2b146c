import type { Context } from "../../flow/context.ts";
import type { Fields } from "../../wire/fields.ts";

const TOO_OLD = "refused requests that are older than request_server_ttl; check the clocks";

/** A minion stamps each request with its own clock, inside the seal. So a captured one is of use only for so long. */
export function freshness({ io, warnings }: Context, ttlSeconds: number): (load: Fields, id: string) => boolean {
  if (ttlSeconds === 0) return () => true;
  return (load, id) => {
    const ageSeconds = io.clock.now() / 1000 - (load.number("ts") ?? 0);
    if (ageSeconds <= ttlSeconds) return true;
    warnings.add(TOO_OLD, { id });
    return false;
  };
}
