/** A master's lists and hashes. Each is asked for anew, and the last good one is kept for when the master is away. */
import { z } from "zod";
import { UPSTREAM } from "../../../config/site/files.ts";
import { ENTRY_BYTES } from "../../../flow/budget.ts";
import type { Context } from "../../../flow/context.ts";
import type { MastersAbove } from "../../../link/up/asker.ts";
import { messageOf } from "../../../observe/message.ts";
import { pack, unpack } from "../../../wire/msgpack.ts";
import { Lru } from "../lru.ts";
import { Patience } from "../patience.ts";
import { Sharing } from "../sharing.ts";
import { type DiskCache, entryName } from "./disk-cache.ts";

/** A minion waits for 60 s, and then asks again. */
export const REPLY_MS_MAX = 55_000;
export const NOT_CACHED = "could not cache what came from the master above";

export interface Question<Value> {
  load: { cmd: string; saltenv?: string; path?: string };
  /** A stock master whose backend has raised replies with "", which must not fit. */
  schema: z.ZodType<Value>;
  isEmpty(value: Value): boolean;
}

export const ENVIRONMENTS: Question<string[]> = {
  load: { cmd: "_file_envs" },
  schema: z.array(z.union([z.string(), z.number().transform(String)])).min(1),
  isEmpty: () => false,
};

interface Kept<Value = unknown> {
  packed: Buffer;
  value: Value;
  /** Steady time at which the master was asked. */
  at: number;
}

export interface UpstreamParts {
  masters: Pick<MastersAbove, "ask">;
  cache: DiskCache;
  memoryBytesMax: number;
}

const nameOf = ({ load: { cmd, saltenv = "", path = "" } }: Question<unknown>) => entryName(cmd, saltenv, path);

export class Answers {
  private readonly inMemory: Lru<Kept>;
  private readonly asking = new Sharing<Kept>();
  private readonly loading = new Sharing<Kept | undefined>();
  private readonly patience: Patience;

  constructor(
    private readonly context: Pick<Context, "io" | "life" | "warnings">,
    private readonly parts: UpstreamParts,
  ) {
    this.inMemory = new Lru(parts.memoryBytesMax);
    this.patience = new Patience(context, UPSTREAM);
  }

  async to<Value>(question: Question<Value>, ageMsMax: number): Promise<Value> {
    const last = await this.last(question);
    if (last && this.context.io.clock.steady() - last.at < ageMsMax) return last.value;
    const fresh = this.asking.fresh(nameOf(question), () => this.ask(question));
    return (await this.patience.choose(fresh, last)).value as Value;
  }

  async last<Value>(question: Question<Value>): Promise<Kept<Value> | undefined> {
    const name = nameOf(question);
    const kept = this.inMemory.get(name) ?? (await this.loading.join(name, () => this.load(name, question)));
    return kept as Kept<Value> | undefined;
  }

  /** For an answer that has proved to be out of date. */
  doubt(question: Question<unknown>): void {
    const kept = this.inMemory.get(nameOf(question));
    if (kept) kept.at = Number.NEGATIVE_INFINITY;
  }

  private async ask<Value>(question: Question<Value>): Promise<Kept<Value>> {
    const { cache } = this.parts;
    const name = nameOf(question);
    const at = this.context.io.clock.steady();
    const packed = await this.parts.masters.ask(pack(question.load), REPLY_MS_MAX);
    const last = await this.last(question);
    const isSame = last?.packed.equals(packed) === true;
    const kept = { packed, at, value: last && isSame ? last.value : await this.check(question, packed) };
    this.remember(name, kept);
    try {
      if (!isSame || !(await cache.has(name))) await cache.write(name, packed);
    } catch (error) {
      this.context.warnings.add(NOT_CACHED, { ...question.load, cause: messageOf(error) });
    }
    return kept;
  }

  /** Before its first fetch, a stock master's gitfs has no files. Then it has no environments either. */
  private async check<Value>(question: Question<Value>, packed: Buffer): Promise<Value> {
    const { success, data } = question.schema.safeParse(unpack(packed));
    if (!success) throw new Error(`the master above has no proper answer to ${question.load.cmd}; see its log`);
    if (question.isEmpty(data)) await this.asking.fresh(nameOf(ENVIRONMENTS), () => this.ask(ENVIRONMENTS));
    return data;
  }

  /** One that cannot be read is as good as none. */
  private async load(name: string, { schema }: Question<unknown>): Promise<Kept | undefined> {
    try {
      const packed = await this.parts.cache.read(name);
      const kept = packed && { packed, value: schema.parse(unpack(packed)), at: Number.NEGATIVE_INFINITY };
      if (kept) this.remember(name, kept);
      return kept;
    } catch {
      return undefined;
    }
  }

  private remember(name: string, kept: Kept): void {
    this.inMemory.set(name, kept, 2 * kept.packed.length + ENTRY_BYTES);
  }
}
