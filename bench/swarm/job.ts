import { Cipher } from "../../src/wire/cipher.ts";
import { Fields } from "../../src/wire/fields.ts";
import { compileGlob } from "../../src/wire/glob.ts";

const MAC_BYTES = 32;
const RECENT_MAX = 256;
const COPIED_TO_RETURN = ["user", "master_id", "metadata"];

export interface Job {
  jid: string;
  fun: string;
  arg: unknown[];
  serial: number | undefined;
  matches(id: string): boolean;
  /** Packed fields that go back in the return. */
  echoed: Record<string, Buffer>;
}

/** Swarm minions have no grains or pillar, so other target types match none of them. */
function matcher(type: string, target: unknown): (id: string) => boolean {
  if (type === "glob") return compileGlob(String(target));
  const ids = new Set(type !== "list" ? [] : Array.isArray(target) ? target : String(target).split(","));
  return (id) => ids.has(id);
}

function parseJob(packed: Buffer): Job {
  const load = new Fields(packed, "a publish");
  const echoed: Record<string, Buffer> = { fun_args: load.needRaw("arg") };
  for (const key of COPIED_TO_RETURN) if (load.has(key)) echoed[key] = load.needRaw(key);
  return {
    jid: load.needText("jid"),
    fun: load.needText("fun"),
    arg: load.value("arg") as unknown[],
    serial: load.number("serial"),
    matches: matcher(load.text("tgt_type") ?? "glob", load.value("tgt")),
    echoed,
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
