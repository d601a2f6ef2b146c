/** Answers a minion's request for its pillar. */
import type { MasterSettings } from "../../config/settings.ts";
import type { MinionData } from "../../fleet/minion-data.ts";
import type { Context } from "../../flow/context.ts";
import type { Fields } from "../../wire/fields.ts";
import { unpack } from "../../wire/msgpack.ts";
import type { PillarCache } from "./cache.ts";
import type { Compiled, PillarCompiler } from "./compiler.ts";
import { errorsIn, withoutExcerpt } from "./errors.ts";
import type { GitUpdates } from "./git-updates.ts";
import { type PillarRequest, readRequest } from "./request.ts";

/** A whole fleet fails in the same way, so each cause is logged once in this time. */
const REPEAT_MS = 60_000;
const CAUSES_MAX = 100;
const CAUSE_LENGTH_MAX = 2000;

interface Parts {
  compiler: Pick<PillarCompiler, "compile">;
  data: Pick<MinionData, "note">;
  cache: PillarCache | undefined;
  git: Pick<GitUpdates, "untilUsable"> | undefined;
}

export class PillarService {
  readonly counts = { compiled: 0, handed_over: 0, failed: 0, from_cache: 0 };
  private readonly logged = new Set<string>();
  private loggedSince = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly context: Context,
    private readonly settings: MasterSettings,
    private readonly parts: Parts,
  ) {}

  async answer(load: Fields, id: string, isAwaited: () => boolean): Promise<Buffer> {
    const { cache, data } = this.parts;
    const request = readRequest(load, id, this.settings, () =>
      this.context.warnings.add("left out an ext_pillar that is not in on_demand_ext_pillar", { id }),
    );
    // What a minion adds for one job is not its pillar, and must not decide which targets it matches.
    const isOwn = !request.override && !request.ext;
    const clean = Boolean(load.value("clean_cache"));
    const dropping = clean && cache?.drop(id);
    using _open = cache?.begin(request);
    await dropping;
    const cached = isOwn && !clean ? await cache?.get(request) : undefined;
    if (cached) this.counts.from_cache++;
    const pillar = cached ?? (await this.compile(request, isAwaited));
    const isGood = isOwn && !errorsIn(pillar);
    await Promise.all([
      isGood && !cached && cache?.put(request, pillar),
      data.note(id, load, isGood ? pillar : undefined),
    ]);
    return pillar;
  }

  private async compile(request: PillarRequest, isAwaited: () => boolean): Promise<Buffer> {
    await this.parts.git?.untilUsable();
    const compiled = await this.parts.compiler.compile(request, () => {
      if (!isAwaited()) throw new Error("a minion gave up waiting for its pillar");
    });
    this.report(request.id, compiled);
    return compiled.pillar;
  }

  private report(id: string, { pillar, causes, handedOver }: Compiled): void {
    const { log } = this.context;
    this.counts.compiled++;
    if (handedOver) {
      this.counts.handed_over++;
      if (this.isNews(handedOver)) log.info({ id, cause: handedOver }, "handed a pillar over to Salt");
    }
    const errors = errorsIn(pillar);
    if (!errors) return;
    this.counts.failed++;
    for (const each of causes?.length ? causes : [unpack(errors)].flat()) {
      const cause = withoutExcerpt(String(each)).slice(0, CAUSE_LENGTH_MAX);
      if (this.isNews(cause)) log.error({ id, cause }, "a pillar has errors");
    }
  }

  private isNews(cause: string): boolean {
    const now = this.context.io.clock.steady();
    if (now > this.loggedSince + REPEAT_MS) {
      this.logged.clear();
      this.loggedSince = now;
    }
    if (this.logged.has(cause) || this.logged.size >= CAUSES_MAX) return false;
    this.logged.add(cause);
    return true;
  }
}
