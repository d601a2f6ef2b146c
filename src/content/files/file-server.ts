/** The backends as one, by Salt's rules: lists are joined, and the first backend that has a file serves it. */
import { UPSTREAM } from "../../config/site/files.ts";
import { pack } from "../../wire/msgpack.ts";
import type { Backend, Link, ListKind, Query, ServedFile } from "./backend.ts";

interface Joined {
  parts: string[][];
  paths: string[];
  packed: Buffer;
}

export class FileServer {
  /** By the first of the parts, so each lasts only as long as its backend keeps that. */
  private readonly joined = new WeakMap<string[], Joined>();

  constructor(private readonly backends: Backend[]) {}

  async environments(): Promise<string[]> {
    return [...new Set((await Promise.all(this.backends.map((each) => each.environments()))).flat())];
  }

  /** Resolves to the packed list. Half of a highstate's requests are for the whole of one. */
  async list(environment: string, kind: ListKind, prefix: string): Promise<Buffer> {
    const parts = await Promise.all(this.backends.map((each) => each.list(environment, kind)));
    const { paths, packed } = this.join(parts.filter((part) => part.length > 0));
    return prefix === "" ? packed : pack(paths.filter((path) => path.startsWith(prefix)));
  }

  /** Salt takes the links of only the last backend that knows links. `upstream` adds to those, and hides none. */
  async links(environment: string): Promise<Link[]> {
    const all = await Promise.all(this.backends.map((each) => each.links(environment)));
    const upstreamAt = this.backends.findIndex(({ name }) => name === UPSTREAM);
    const own = all.findLast((links, at) => links && at !== upstreamAt) ?? [];
    const fromAbove = all[upstreamAt] ?? [];
    if (fromAbove.length === 0) return own;
    const earlier = await Promise.all(
      this.backends.slice(0, upstreamAt).map((each) => each.list(environment, "files")),
    );
    const shadowed = new Set(earlier.flat());
    return [...new Map([...own, ...fromAbove.filter(([path]) => !shadowed.has(path))])];
  }

  async find(query: Query): Promise<{ file: ServedFile; backend: string } | undefined> {
    for (const backend of this.backends) {
      const file = await backend.find(query);
      if (file) return { file, backend: backend.name };
    }
    return undefined;
  }

  private join(parts: string[][]): Joined {
    const [first = []] = parts;
    const known = this.joined.get(first);
    if (known?.parts.length === parts.length && known.parts.every((part, at) => part === parts[at])) return known;
    const paths = [...new Set(parts.flat())].sort();
    const joined = { parts, paths, packed: pack(paths) };
    this.joined.set(first, joined);
    return joined;
  }
}
