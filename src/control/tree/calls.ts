import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { serve } from "../../wire/procedure.ts";
import type { Call } from "../call.ts";
import type { Core } from "../core.ts";
import { Checkups, ownHealth } from "./health.ts";
import { minionsPage } from "./minions.ts";
import { MINIONS } from "./minions-call.ts";
import { topology } from "./topology.ts";
import { HEALTH, TOPOLOGY } from "./topology-call.ts";

const RUNNERS = ["manage.present", "manage.status", "manage.up", "manage.down", "manage.versions"];

export function treeCalls({ io }: Context, _settings: MasterSettings, core: Core): Call[] {
  core.questions.answer(serve(HEALTH, () => ownHealth(core)));
  const checkups = new Checkups(io.clock, core);
  const minions = serve(MINIONS, ({ page }) => minionsPage(io.clock, core.subtree, page));
  const masters = serve(TOPOLOGY, () => topology(io.clock, core, checkups));
  return [minions, masters].map((call) => ({ ...call, openTo: { runners: RUNNERS } }));
}
