/** What a minion may choose about its pillar. Who it is comes from its session, never from here. */
import type { PillarSettings } from "../../config/site/pillar.ts";
import type { Fields } from "../../wire/fields.ts";
import { pack, packMap } from "../../wire/msgpack.ts";
import { PeerError } from "../../wire/peer-error.ts";

const NO_GRAINS = pack({});

/** The maps are packed, and are left out if they are empty. */
export interface PillarRequest {
  id: string;
  grains: Buffer;
  saltenv: string | null;
  /** With the master's own settings applied. */
  pillarenv: string | null;
  override?: Buffer | undefined;
  extra?: Buffer | undefined;
  /** An on-demand source that is allowed. */
  ext?: Buffer | undefined;
}

type Settings = Pick<PillarSettings, "pillarenv" | "pillarenv_from_saltenv" | "on_demand_ext_pillar">;

/** As in Salt, a source that is not allowed is left out, and the minion gets its ordinary pillar. */
export function readRequest(load: Fields, id: string, settings: Settings, refusedExt: () => void): PillarRequest {
  const saltenv = environmentIn(load, load.has("saltenv") ? "saltenv" : "env");
  const ext = filled(load, "ext");
  const allowed = ext && isAllowed(load.needFields("ext"), settings.on_demand_ext_pillar);
  if (ext && !allowed) refusedExt();
  return {
    id,
    grains: filled(load, "grains") ?? NO_GRAINS,
    saltenv,
    pillarenv: environmentIn(load, "pillarenv") ?? (settings.pillarenv_from_saltenv ? saltenv : settings.pillarenv),
    override: filled(load, "pillar_override"),
    extra: filled(load, "extra_minion_data"),
    ext: allowed ? ext : undefined,
  };
}

/** An environment's name takes the place of `__env__` in paths, and reaches git as a branch. */
export const isSafeEnvironment = (name: string | null): boolean =>
  !name || (name.length <= 255 && !/^-|[\0\\]|(^|\/)\.{0,2}(\/|$)/.test(name));

/** The keyword arguments that every task in salt/bridge/tasks/pillar.py takes, and `more` that are packed. */
export function taskArguments(request: PillarRequest, more: Record<string, Buffer> = {}): Buffer {
  const { id, saltenv, pillarenv, ...maps } = request;
  const given = Object.entries(maps).filter((entry): entry is [string, Buffer] => entry[1] !== undefined);
  return packMap({ minion_id: id, saltenv, pillarenv }, { ...Object.fromEntries(given), ...more });
}

function filled(load: Fields, name: string): Buffer | undefined {
  const packed = load.kind(name) === "map" ? load.raw(name) : undefined;
  return packed && packed.length > 1 ? packed : undefined;
}

/** Salt checks again, and also catches the keys that are not text. */
const isAllowed = (ext: Fields, allowed: string[]): boolean => [...ext].every(([name]) => allowed.includes(name));

/** YAML makes a number of an environment called 2024. */
function environmentIn(load: Fields, name: string): string | null {
  if (!load.has(name) || load.kind(name) === "nil") return null;
  const environment = load.text(name) ?? load.number(name)?.toString();
  if (environment === undefined) throw new PeerError(`the ${name} in a request for pillar is not a name`);
  return environment;
}
