import { TOPOLOGY } from "../../control/tree/topology-call.ts";
import { compileRelayPattern } from "../../fleet/targets/relay-pattern.ts";
import type { Run } from "./run.ts";

/** Tells a mistyped relay from one without minions. A caller who may not see the tree is told nothing. */
export async function tellUnknownRelay({ flags: { target = "" }, connect, terminal }: Run): Promise<void> {
  const master = connect();
  const tree = await master.call(TOPOLOGY, {}).catch(() => undefined);
  master.close();
  if (!tree) return;
  const ownId = tree.masters[0]?.id;
  const matches = compileRelayPattern(target);
  if (tree.masters.some(({ path }) => matches(ownId ? [ownId, ...path] : path))) return;
  terminal.note(`no relay below this master matches "${target}"; brine tree shows them`);
}
