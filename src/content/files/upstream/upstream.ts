/** The `upstream` backend: a relay reads through to its masters with the requests of an ordinary minion. */
import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import { UPSTREAM } from "../../../config/site/files.ts";
import { hashType } from "../../../config/values.ts";
import type { Context } from "../../../flow/context.ts";
import { messageOf } from "../../../observe/message.ts";
import { type Backend, FileChanged, type Link, type ListKind, type Query, type ServedFile } from "../backend.ts";
import { SERVED_OLD } from "../patience.ts";
import { pathOf } from "../query.ts";
import { Answers, ENVIRONMENTS, type Question, type UpstreamParts } from "./answers.ts";
import { Contents } from "./contents.ts";

const SIZE_IN_STAT = 6;

const LIST_COMMANDS = { files: "_file_list", directories: "_dir_list", emptyDirectories: "_file_list_emptydirs" };

const Names = z.array(z.string());
const Links = z.record(z.string(), z.string()).transform((links): Link[] => Object.entries(links));
const Hash = z.object({ hash_type: hashType, hsum: z.string().regex(/^[0-9a-f]{32,128}$/) });
const Stat = z.array(z.union([z.int(), z.bigint()])).nullable();
const HashAndStat = z.tuple([z.union([Hash, z.literal("")]), Stat]);

const isEmpty = (list: unknown[]): boolean => list.length === 0;

function listOf(saltenv: string, kind: ListKind): Question<string[]> {
  return { load: { cmd: LIST_COMMANDS[kind], saltenv }, schema: Names, isEmpty };
}

function hashOf(query: Query): Question<z.infer<typeof HashAndStat>> {
  const load = { cmd: "_file_hash_and_stat", saltenv: query.environment, path: pathOf(query) };
  return { load, schema: HashAndStat, isEmpty: ([hash]) => hash === "" };
}

export class UpstreamBackend implements Backend {
  readonly name = UPSTREAM;
  private readonly answers: Answers;
  private readonly contents: Contents;

  constructor(
    private readonly context: Pick<Context, "io" | "life" | "warnings">,
    private readonly parts: UpstreamParts,
    private readonly ageMsMax: number,
  ) {
    this.answers = new Answers(context, parts);
    this.contents = new Contents(context, parts);
  }

  get figures(): { cached_bytes: number; downloads: number } {
    return { cached_bytes: this.parts.cache.bytes, downloads: this.contents.downloadCount };
  }

  environments(): Promise<string[]> {
    return this.answers.to(ENVIRONMENTS, this.ageMsMax);
  }

  /** Lists are asked for whole, so that every prefix can be served while the master is away. */
  list(environment: string, kind: ListKind): Promise<string[]> {
    return this.answers.to(listOf(environment, kind), this.ageMsMax);
  }

  links(saltenv: string): Promise<Link[]> {
    return this.answers.to<Link[]>({ load: { cmd: "_symlink_list", saltenv }, schema: Links, isEmpty }, this.ageMsMax);
  }

  async find(query: Query): Promise<ServedFile | undefined> {
    const question = hashOf(query);
    const answer = await this.answers.to(question, this.ageMsMax).catch((error) => this.unlessUnlisted(query, error));
    const [hash, stat = null] = answer ?? [];
    if (!hash) return undefined;
    const size = stat?.[SIZE_IN_STAT];
    const isCurrent = async () => isDeepStrictEqual((await this.answers.to(question, 0))[0], hash);
    const version = {
      saltenv: query.environment,
      path: pathOf(query),
      hash,
      size: size ? Number(size) : undefined,
      isCurrent,
    };
    return {
      path: `salt://${query.path}`,
      rel: query.path,
      stat,
      hash: async () => hash,
      read: (offset, length) =>
        this.contents.read(version, offset, length).catch((error) => {
          if (error instanceof FileChanged) this.answers.doubt(question);
          throw error;
        }),
    };
  }

  /** For a path that nobody asked for before the master went away, the last list says whether it exists. */
  private async unlessUnlisted({ environment, path }: Query, error: unknown): Promise<undefined> {
    const listed = await this.answers.last(listOf(environment, "files"));
    if (this.context.life.stopping || !listed || listed.value.includes(path)) throw error;
    this.context.warnings.add(SERVED_OLD, { backend: UPSTREAM, cause: messageOf(error) });
    return undefined;
  }
}
