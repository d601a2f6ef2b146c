import { isTargeted } from "../../src/exec/match.ts";
import { TargetError } from "../../src/fleet/targets/target.ts";
import { Cipher } from "../../src/wire/cipher.ts";
import { Fields } from "../../src/wire/fields.ts";
import { compileGlob } from "../../src/wire/glob.ts";
import { packMap } from "../../src/wire/msgpack.ts";

const MAC_BYTES = 32;
const RECENT_MAX = 256;
const COPIED_TO_RETURN = ["jid", "fun", "user", "master_id", "metadata"];

export interface Job {
  jid: string;
  /** With commas, if the job names several. */
  fun: string;
  arg: unknown[];
  serial: number | undefined;
  /** A minion with no grains matches only globs and lists. */
  matches(id: string, grains?: () => Record<string, unknown>): boolean;
  /** A packed map of the fields that all of its returns share. */
  echoed: Buffer;
}

function matcher(load: Fields): Job["matches"] {
  const [type, target] = [load.text("tgt_type") ?? "glob", load.value("tgt")];
  if (type === "glob") {
    const matches = compileGlob(String(target));
    return (id) => matches(id);
  }
  if (type === "list") {
    const ids = new Set(Array.isArray(target) ? target : String(target).split(","));
    return (id) => ids.has(id);
  }
  return (id, grains) => {
    try {
      return grains !== undefined && isTargeted(load, { id, grains: grains() });
    } catch (error) {
      if (error instanceof TargetError) return false;
      throw error;
    }
  };
}

function parseJob(packed: Buffer): Job {
  const load = new Fields(packed, "a publish");
  const echoed: Record<string, Buffer> = { fun_args: load.needRaw("arg") };
  for (const key of COPIED_TO_RETURN) if (load.has(key)) echoed[key] = load.needRaw(key);
  return {
    jid: load.needText("jid"),
    fun: String(load.value("fun")),
    arg: [load.value("arg")].flat(),
    serial: load.number("serial"),
    matches: matcher(load),
    echoed: packMap({ cmd: "_return" }, echoed),
  };
}

/** The key that publishes are sealed with. All minions get the same bytes, so each publish is opened only once. */
export class SharedKey {
  readonly cipher: Cipher;
  private readonly recent = new Map<string, Job>();

  constructor(keyString: string) {
    this.cipher = new Cipher(keyString);
  }

  open(sealed: Buffer): Job | undefined {
    const mac = sealed.toString("latin1", sealed.length - MAC_BYTES);
    const known = this.recent.get(mac);
    if (known) return known;
    const packed = this.cipher.open(sealed);
    if (this.recent.size === RECENT_MAX) this.recent.clear();
    return packed && this.recent.getOrInsert(mac, parseJob(packed));
  }
}
