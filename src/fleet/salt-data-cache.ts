/** The files in which Salt's `localfs` driver keeps what it knows of minions. */
import { dirname, join } from "node:path";
import type { Files } from "../io/io.ts";
import { Fields } from "../wire/fields.ts";
import { spliceMap } from "../wire/msgpack.ts";
import { isValidId } from "../wire/names.ts";

/** 3008 has `grains/ID.p`, `pillar/ID.p` and `mine/ID.p`. Earlier releases have `minions/ID/data.p` and `mine.p`. */
export const LAYOUTS = ["banks", "folders"] as const;
export type Layout = (typeof LAYOUTS)[number];
const FIRST_WITH_BANKS = 3008;

/** What is written together, by the name of its file in a minion's folder. */
export const SHEETS = { data: ["grains", "pillar"], mine: ["mine"] } as const;
export type Sheet = keyof typeof SHEETS;
export type Kind = (typeof SHEETS)[Sheet][number];

/** Packed maps. */
export type Values = Partial<Record<Kind, Buffer | undefined>>;
/** When each file of a sheet was written, or 0 for one that is missing. */
export type Stamp = number[];
export type Sighting = { layout: Layout } & Record<Sheet, Stamp>;

const FILE_BYTES_MAX = 16 * 1024 * 1024;

export const isBlank = (values: Values): boolean => Object.values(values).every((value) => value === undefined);

export class SaltCache {
  constructor(
    private readonly files: Files,
    private readonly cachedir: string,
  ) {}

  /** Those that may be there, and the one to write, which comes first: the site's Salt's, or else the latest there. */
  async layouts(release: number | undefined): Promise<{ present: Layout[]; written: Layout | undefined }> {
    const has = async (...names: string[]): Promise<boolean> =>
      (await Promise.all(names.map((name) => this.files.stat(join(this.cachedir, name))))).some(Boolean);
    const folders = release === undefined ? await this.hasDataInFolders() : await has("minions");
    const found = { banks: await has("grains", "pillar", "mine"), folders };
    const present = LAYOUTS.filter((layout) => found[layout]);
    if (release === undefined) return { present, written: present[0] };
    if (release >= FIRST_WITH_BANKS) return { present, written: "banks" };
    return { present: present.toReversed(), written: "folders" };
  }

  /** A master that was upgraded, or taken back, has both layouts. The one with a minion's latest file counts. */
  async sight(id: string, among: readonly Layout[]): Promise<Sighting | undefined> {
    const sightings = await Promise.all(
      among.map(async (layout) => {
        const [data, mine] = await Promise.all([this.stamp(layout, "data", id), this.stamp(layout, "mine", id)]);
        return { layout, data, mine };
      }),
    );
    const latest = ({ data, mine }: Sighting): number => Math.max(...data, ...mine);
    return sightings.toSorted((left, right) => latest(right) - latest(left))[0];
  }

  /** For one file of a sheet: when the nearest folder above it last gained or lost something. */
  async folderChangedAt(layout: Layout, sheet: Sheet, id: string, index: number): Promise<number> {
    const folder = dirname(this.paths(layout, sheet, id)[index] ?? this.cachedir);
    const stat = (await this.files.stat(folder)) ?? (await this.files.stat(dirname(folder)));
    return (stat ?? (await this.files.stat(this.cachedir)))?.mtimeMs ?? 0;
  }

  /** Throws for a file that is damaged. */
  async read(layout: Layout, sheet: Sheet, id: string): Promise<Values> {
    const maps = await Promise.all(this.paths(layout, sheet, id).map((path) => this.readMap(path)));
    const nested = layout === "folders" && sheet === "data";
    const mapOf = (kind: Kind, index: number) => (nested ? maps[0]?.fields(kind) : maps[index]);
    return Object.fromEntries(SHEETS[sheet].map((kind, index) => [kind, mapOf(kind, index)?.packed]));
  }

  async write(layout: Layout, sheet: Sheet, id: string, values: Values): Promise<Stamp> {
    const { files } = this;
    const entries = SHEETS[sheet].map((kind) => [kind, values[kind]] as const);
    const bodies =
      layout === "folders" && sheet === "data"
        ? [spliceMap(entries.flatMap(([kind, value]) => (value ? [[kind, value] as const] : [])))]
        : entries.map(([, value]) => value);
    const writing = this.paths(layout, sheet, id).map(async (path, index) => {
      const body = bodies[index];
      if (!body) return files.remove(path);
      if (!(await files.stat(dirname(path)))) await files.makeDirectory(dirname(path), 0o700);
      await files.write(path, body, { mode: 0o600 });
    });
    await Promise.all(writing);
    return this.stamp(layout, sheet, id);
  }

  /** From both layouts, or the other one's would be taken up again. */
  async remove(sheet: Sheet, id: string): Promise<void> {
    await Promise.all(
      LAYOUTS.flatMap((layout) => this.paths(layout, sheet, id)).map((path) => this.files.remove(path)),
    );
  }

  /** A minion's folder can also hold the files that it has pushed. */
  async removeFolderIfEmpty(id: string): Promise<void> {
    const folder = join(this.cachedir, "minions", id);
    if ((await this.files.list(folder))?.length === 0) await this.files.remove(folder);
  }

  /** `file_recv` makes those folders too, on a host that has never had Salt. */
  private async hasDataInFolders(): Promise<boolean> {
    for (const { name } of (await this.files.list(join(this.cachedir, "minions"))) ?? []) {
      // One that cannot be looked at is warned of when its turn comes.
      const { data = [], mine = [] } = (await this.sight(name, ["folders"]).catch(() => undefined)) ?? {};
      if ([...data, ...mine].some(Boolean)) return true;
    }
    return false;
  }

  private paths(layout: Layout, sheet: Sheet, id: string): string[] {
    if (layout === "folders") return [join(this.cachedir, "minions", id, `${sheet}.p`)];
    // The longest ids leave no room for the ending, so Salt has no such file either.
    return isValidId(`${id}.p`) ? SHEETS[sheet].map((kind) => join(this.cachedir, kind, `${id}.p`)) : [];
  }

  private stamp(layout: Layout, sheet: Sheet, id: string): Promise<Stamp> {
    return Promise.all(this.paths(layout, sheet, id).map(async (path) => (await this.files.stat(path))?.mtimeMs ?? 0));
  }

  private async readMap(path: string): Promise<Fields | undefined> {
    const { size = 0 } = (await this.files.stat(path)) ?? {};
    if (size > FILE_BYTES_MAX) throw new Error(`${path} has over ${FILE_BYTES_MAX} bytes`);
    const bytes = await this.files.read(path);
    return bytes && new Fields(bytes, path);
  }
}

/** A minion's grains and pillar, from whichever layout has its latest. Throws for a file that is damaged. */
export async function readSaltCache(files: Files, cachedir: string, id: string) {
  const cache = new SaltCache(files, cachedir);
  const sighting = await cache.sight(id, LAYOUTS);
  const { grains, pillar } = sighting ? await cache.read(sighting.layout, "data", id) : {};
  return { grains: grains && new Fields(grains, "grains"), pillar: pillar && new Fields(pillar, "pillar") };
}
