/** Rules that are kept in a file of their own, which may change while the master runs. */
import { ConfigError, type Mistake } from "../../config/config-error.ts";
import { type ReactorMap, reactorMapOf } from "../../config/site/automation.ts";
import { plain } from "../../config/tree.ts";
import { parseTree } from "../../config/yaml.ts";
import type { Files } from "../../io/io.ts";

export class MapFile {
  private taken: string | undefined;
  private seen: string | undefined;

  constructor(
    private readonly files: Files,
    readonly path: string,
  ) {}

  /** Undefined if it is as it was. A change counts once it is seen twice, since a file is empty while it is saved. */
  async changed(): Promise<ReactorMap | undefined> {
    const text = (await this.files.read(this.path))?.toString();
    if (text === undefined) throw new Error("there is no such file");
    const isSettled = text === (this.seen ?? text);
    this.seen = text;
    if (text === this.taken || !isSettled) return undefined;
    const mistakes: Mistake[] = [];
    const tree = parseTree(text, this.path, mistakes);
    if (mistakes.length > 0) throw new ConfigError(mistakes);
    this.taken = text;
    return reactorMapOf(tree && plain(tree));
  }
}
