/** A backend of the site's own Salt, such as gitfs. Its answers are kept until it next updates. */
import { z } from "zod";
import { ENTRY_BYTES } from "../../../flow/budget.ts";
import type { Context } from "../../../flow/context.ts";
import { sleep } from "../../../io/timing.ts";
import { pack, unpack } from "../../../wire/msgpack.ts";
import type { Bridge } from "../../bridge/bridge.ts";
import { type Backend, FileChanged, type Link, type ListKind, type Query, type ServedFile } from "../backend.ts";
import type { Lru } from "../lru.ts";
import { Patience } from "../patience.ts";
import { isSafeInPath } from "../query.ts";
import { Sharing } from "../sharing.ts";

/** A minion waits for 60 s, and then asks again. */
const RETRY_FOR_MS = 50_000;
const RETRY_MS_MIN = 250;
const RETRY_MS_MAX = 4000;

const Names = z.array(z.string());
const Links = z.array(z.tuple([z.string(), z.string()]));
const Listing = z.object({ files: Names, directories: Names, emptyDirectories: Names, links: Links.nullable() });
const Stat = z.array(z.union([z.int(), z.bigint()])).nullable();
const Hash = z.object({ hash_type: z.string(), hsum: z.string().min(1) });
const Found = z.object({ path: z.string(), rel: z.string(), stat: Stat, hash: Hash }).nullable();
const Piece = z.instanceof(Buffer).nullable();

const NOTHING: z.infer<typeof Listing> = { files: [], directories: [], emptyDirectories: [], links: [] };

export interface KeptAnswer {
  value: unknown;
  generation: number;
}

export interface BridgedParts {
  bridge: Pick<Bridge, "ask">;
  /** Shared by all such backends, and limited in bytes. */
  kept: Lru<KeptAnswer>;
  pieceBytes: number;
}

/** An environment's name becomes part of paths in Salt's cache, and an argument of git. */
const canExist = (environment: string): boolean => isSafeInPath(environment) && !environment.startsWith("-");

export class BridgedBackend implements Backend {
  /** Answers of earlier generations are served only when the backend fails. */
  private generation = 0;
  private readonly calls = new Sharing<KeptAnswer>();
  private readonly patience: Patience;
  private readonly stopping = new AbortController();

  constructor(
    private readonly context: Pick<Context, "io" | "life" | "warnings">,
    readonly name: string,
    private readonly parts: BridgedParts,
  ) {
    this.patience = new Patience(context, name);
    context.life.whenStopping(() => this.stopping.abort());
  }

  updated(): void {
    this.generation++;
  }

  environments(): Promise<string[]> {
    return this.answer("files.environments", {}, Names);
  }

  async list(environment: string, kind: ListKind): Promise<string[]> {
    return (await this.listing(environment))[kind];
  }

  async links(environment: string): Promise<Link[] | undefined> {
    return (await this.listing(environment)).links ?? undefined;
  }

  async find({ environment, path }: Query): Promise<ServedFile | undefined> {
    const { generation } = this;
    const found = canExist(environment) && (await this.answer("files.find", { environment, path }, Found));
    if (!found) return undefined;
    const { pieceBytes } = this.parts;
    return {
      ...found,
      hash: async () => found.hash,
      read: async (offset, length) => {
        const skipped = offset % pieceBytes;
        const wanted = {
          environment,
          path,
          hsum: found.hash.hsum,
          offset: BigInt(offset - skipped),
          length: pieceBytes,
        };
        const piece = await this.answer("files.read", wanted, Piece);
        if (piece) return piece.subarray(skipped, skipped + length);
        if (generation === this.generation) this.updated();
        throw new FileChanged(`${path} changed in ${this.name} while it was being read`);
      },
    };
  }

  private async listing(environment: string): Promise<z.infer<typeof Listing>> {
    return canExist(environment) ? this.answer("files.listing", { environment }, Listing) : NOTHING;
  }

  private async answer<Value>(task: string, given: object, schema: z.ZodType<Value>): Promise<Value> {
    const { generation } = this;
    const args = pack({ backend: this.name, ...given });
    const key = `${task} ${args.toString("latin1")}`;
    const last = this.parts.kept.get(key);
    // A piece is asked for by its file's hash, so no update outdates it.
    if (last && (last.generation === generation || Buffer.isBuffer(last.value))) return last.value as Value;
    const fresh = this.calls.join(`${generation} ${key}`, async () => {
      const packed = await this.ask(task, args, last ? 0 : RETRY_FOR_MS);
      const answer = { value: schema.parse(unpack(packed)), generation };
      const isNewest = generation >= (this.parts.kept.get(key)?.generation ?? 0);
      if (isNewest) this.parts.kept.set(key, answer, packed.length + key.length + ENTRY_BYTES);
      return answer;
    });
    return (await this.patience.choose(fresh, last)).value as Value;
  }

  private async ask(task: string, args: Buffer, retryForMs: number): Promise<Buffer> {
    const { clock } = this.context.io;
    const { signal } = this.stopping;
    const deadline = clock.steady() + retryForMs;
    for (let waitMs = RETRY_MS_MIN; ; waitMs = Math.min(2 * waitMs, RETRY_MS_MAX)) {
      try {
        return await this.parts.bridge.ask(task, args);
      } catch (error) {
        if (clock.steady() >= deadline) throw error;
        await sleep(clock, waitMs, signal);
        if (signal.aborted) throw error;
      }
    }
  }
}
