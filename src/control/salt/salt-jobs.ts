/** Reads the jobs in Salt's own job cache: those from before a swap, and those of Salt's runners. */
import { join } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import type { Context } from "../../flow/context.ts";
import { Gate } from "../../flow/gate.ts";
import { messageOf } from "../../observe/message.ts";
import type { PageLimits, StoredReturn } from "../../store/store.ts";
import { Fields, itemsOf, kindOf, textOf } from "../../wire/fields.ts";
import { spliceMap } from "../../wire/msgpack.ts";
import { countValues } from "../../wire/scan.ts";
import { jobFolder } from "./job-folder.ts";
import { MARK } from "./own-folders.ts";

const READS_AT_ONCE = 8;
/** A record can also hold its caller's key or password. */
const SHOWN = ["fun", "arg", "tgt", "tgt_type", "user", "metadata"];
/** A master of masters has one such file for each syndic. */
const MINIONS_FILE = /^\.minions(\..+)?\.p$/;

export class SaltJobs {
  private readonly gate = new Gate(READS_AT_ONCE);

  constructor(
    private readonly context: Context,
    private readonly settings: Pick<MasterSettings, "cachedir" | "hash_type">,
  ) {}

  /** Undefined if Salt has no such job. Throws for a record that is damaged. */
  async job(jid: string): Promise<{ load: Buffer; minions: string[] } | undefined> {
    const folder = jobFolder(this.settings, jid);
    const load = await this.loadIn(folder);
    if (!load) return undefined;
    const minions = new Set<string | undefined>();
    for (const { name } of (await this.context.io.files.list(folder)) ?? []) {
      const listed = MINIONS_FILE.test(name) ? await this.read(folder, name) : undefined;
      if (listed && kindOf(listed) === "array") for (const id of itemsOf(listed, name)) minions.add(textOf(id));
    }
    return { load: shown(load), minions: [...minions].filter((id) => id !== undefined).sort() };
  }

  /** As the store's `returnsOf` gives them. */
  async returns(jid: string, after: string, limits: PageLimits): Promise<StoredReturn[]> {
    const folder = jobFolder(this.settings, jid);
    const entries = (await this.context.io.files.list(folder)) ?? [];
    const names = entries.flatMap(({ name, kind }) => (kind === "directory" ? [Buffer.from(name)] : []));
    const start = Buffer.from(after);
    const page: StoredReturn[] = [];
    let bytes = 0;
    for (const minion of names
      .filter((name) => name.compare(start) > 0)
      .sort(Buffer.compare)
      .map(String)) {
      const [result, out] = await Promise.all(["return.p", "out.p"].map((name) => this.read(folder, minion, name)));
      if (!result) continue;
      const map = kindOf(result) === "map" ? new Fields(result, "a return") : undefined;
      // Early releases kept the bare value.
      const fields = map?.has("return") ? map : new Fields(spliceMap([["return", result]]), "a return");
      page.push({ minion, body: fields.rewrite([], out && { out }) });
      bytes += result.length;
      if (page.length >= limits.items || bytes >= limits.bytes) break;
    }
    return page;
  }

  /** Salt spreads jobs over folders, each named by the first byte of a hash. */
  async groups(): Promise<number[]> {
    const entries = (await this.context.io.files.list(join(this.settings.cachedir, "jobs"))) ?? [];
    return entries.flatMap(({ name }) => (/^[0-9a-f]{2}$/.test(name) ? [Number.parseInt(name, 16)] : []));
  }

  /** In no order. One that is damaged is warned of, and left out. */
  async list(group: number): Promise<{ jid: string; load: Buffer }[]> {
    const { io, warnings } = this.context;
    const parent = join(this.settings.cachedir, "jobs", group.toString(16).padStart(2, "0"));
    const listOne = async (folder: string) => {
      try {
        const load = await this.loadIn(folder);
        const jid = load && (load.text("jid") ?? (await io.files.read(join(folder, "jid")))?.toString());
        return load && jid ? [{ jid, load: shown(load) }] : [];
      } catch (error) {
        warnings.add("could not read a job in Salt's job cache", { folder, cause: messageOf(error) });
        return [];
      }
    };
    const names = ((await io.files.list(parent)) ?? []).map(({ name }) => name);
    return (await Promise.all(names.map((name) => this.gate.run(() => listOne(join(parent, name)))))).flat();
  }

  /** Brine's own folders only repeat what its store has. */
  private async loadIn(folder: string): Promise<Fields | undefined> {
    const load = await this.read(folder, ".load.p");
    return load && !(await this.context.io.files.stat(join(folder, MARK))) ? new Fields(load, folder) : undefined;
  }

  private async read(...path: string[]): Promise<Buffer | undefined> {
    const { io, budget } = this.context;
    const file = join(...path);
    const stat = await io.files.stat(file);
    if (stat && stat.size > budget.messageBytesMax) throw new Error(`${file} is larger than brine.memory allows`);
    const bytes = stat && (await io.files.read(file));
    try {
      if (bytes) countValues(bytes);
    } catch (error) {
      throw new Error(`${file} is damaged: ${messageOf(error)}`);
    }
    return bytes;
  }
}

function shown(load: Fields): Buffer {
  const metadata = load.fields("kwargs")?.raw("metadata");
  const fields = [...load].filter(([key]) => SHOWN.includes(key));
  return spliceMap(new Map([...(metadata ? [["metadata", metadata] as const] : []), ...fields]));
}
