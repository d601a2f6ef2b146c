/** Finds and renders a rule's files, anew for each event. What Brine's renderer declines goes to the site's Salt. */
import { join, resolve } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import type { Bridge } from "../../content/bridge/bridge.ts";
import { parseQuery } from "../../content/files/query.ts";
import { FileRoots } from "../../content/files/roots/file-roots.ts";
import { LimitExceeded, RenderFailure } from "../../content/jinja/failures.ts";
import type { Renderer } from "../../content/render/renderer.ts";
import type { Files } from "../../io/io.ts";
import { decodeValue, type Value } from "../../python/value.ts";
import type { SaltEvent } from "../../wire/events.ts";
import { compileGlob, hasWildcards } from "../../wire/glob.ts";
import { packMap } from "../../wire/msgpack.ts";

const ON_FILE_SERVER = "salt://";

export class ReactionFiles {
  private readonly roots: FileRoots;
  private readonly renderHere;

  constructor(
    private readonly files: Files,
    private readonly settings: MasterSettings,
    private readonly parts: { bridge: Bridge; renderer: Renderer },
  ) {
    this.roots = new FileRoots(files, settings);
    const roots = this.hasOnlyRoots ? this.roots.of("base") : undefined;
    const { file_ignore_glob, file_ignore_regex, fileserver_followsymlinks } = settings;
    const setup = { roots, file_ignore_glob, file_ignore_regex, fileserver_followsymlinks };
    this.renderHere = parts.renderer.open("reaction", setup);
  }

  /** `written` is as in the config: a path, a glob, or a `salt://` address. */
  async find(written: string): Promise<string[]> {
    if (!written.startsWith(ON_FILE_SERVER)) {
      const paths = await this.expand("/", resolve(written).split("/").slice(1));
      if (paths.length === 0) throw new Error("there is no such file");
      return paths;
    }
    const isFirst = this.settings.fileserver_backend[0] === "roots";
    const query = parseQuery(written.slice(ON_FILE_SERVER.length), "base");
    const found = isFirst && query ? await this.roots.find(query) : undefined;
    if (!found && this.hasOnlyRoots) throw new Error("there is no such file in file_roots");
    return [found?.path ?? written];
  }

  /** The event is only ever a variable of the template. */
  async render(file: string, { tag, data }: SaltEvent): Promise<Value> {
    const { bridge } = this.parts;
    if (file.startsWith(ON_FILE_SERVER)) bridge.need("a reaction file outside file_roots");
    else {
      try {
        return decodeValue(Buffer.from(await this.renderHere({ path: file, tag, data })));
      } catch (error) {
        if (!(error instanceof RenderFailure) || error instanceof LimitExceeded || !bridge.available) throw error;
      }
    }
    // A template of Salt's can do anything, so it is not safe to repeat.
    return decodeValue(await bridge.ask("reactor.render", packMap({ file, tag }, { data }), { once: true }));
  }

  private get hasOnlyRoots(): boolean {
    return this.settings.fileserver_backend.every((name) => name === "roots");
  }

  private async expand(folder: string, [step, ...rest]: string[]): Promise<string[]> {
    if (step === undefined) return (await this.files.stat(folder))?.kind === "file" ? [folder] : [];
    if (!hasWildcards(step)) return this.expand(join(folder, step), rest);
    if ((await this.files.stat(folder))?.kind !== "directory") return [];
    const matches = compileGlob(step);
    const names = ((await this.files.list(folder)) ?? []).map(({ name }) => name);
    const chosen = names.filter((name) => matches(name) && (step.startsWith(".") || !name.startsWith("."))).sort();
    return (await Promise.all(chosen.map((name) => this.expand(join(folder, name), rest)))).flat();
  }
}
