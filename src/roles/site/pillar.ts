import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import type { SealedHandler } from "../../link/down/router.ts";
import { pack } from "../../wire/msgpack.ts";
import type { Service, SiteParts } from "./service.ts";

export async function wirePillar(
  _context: Context,
  _settings: MasterSettings,
  { data }: SiteParts,
): Promise<Service & { pillar: SealedHandler }> {
  return {
    async pillar(request, id) {
      const pillar = pack({});
      await data.note(id, request, pillar);
      return pillar;
    },
  };
}
