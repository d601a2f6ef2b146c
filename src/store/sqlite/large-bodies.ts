/** The event loop's side of `parts.ts`. Its callers see only whole bodies. */
import type { Random } from "../../io/io.ts";
import { isCompact } from "../../wire/compact.ts";
import { LARGE_BYTES } from "../../wire/parts.ts";
import { type NewReturn, type PruneReport, type ReturnOutcome, StoreError } from "../store.ts";
import type { EngineOutcome } from "./calls.ts";
import type { GroupCommit } from "./group-commit.ts";
import { bytesIn, type Handle, isHandle, type StoredBody } from "./parts.ts";

type AddReturns = (returns: NewReturn<StoredBody>[]) => Promise<EngineOutcome[]>;

/** A ping passes four commits, and at each it may wait for two parts. */
const PART_BYTES = 256 * 1024;

const isLarge = ({ body }: NewReturn): boolean => body.length > LARGE_BYTES && !isCompact(body);

export class LargeBodies {
  /** Once for each who is writing or reading it. */
  private readonly inUse: Handle[] = [];
  /** One is written at a time, so the store passes its limit by one return at most. */
  private lastWrite: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly random: Random,
    private readonly calls: GroupCommit,
    private readonly add: AddReturns,
  ) {}

  addReturns(returns: NewReturn[]): Promise<ReturnOutcome[]> {
    return returns.some(isLarge) ? this.addInTurn(returns) : this.addSmall(returns);
  }

  /** Replaces each handle with its body. */
  async fill<Item extends { body: StoredBody }>(items: Item[]): Promise<(Item & { body: Buffer })[]> {
    if (items.some(({ body }) => isHandle(body))) {
      await Promise.all(
        items.map(async (item) => {
          if (isHandle(item.body)) item.body = await this.read(item.body);
        }),
      );
    }
    return items as (Item & { body: Buffer })[];
  }

  /** The list is passed itself, not copied, so it has the handles of every page read before this step is sent. */
  prune(sparedAfter: number | undefined): Promise<PruneReport> {
    return this.calls.write("prune")(this.inUse, sparedAfter);
  }

  private addSmall(returns: NewReturn[]): Promise<ReturnOutcome[]> {
    return this.add(returns) as Promise<ReturnOutcome[]>;
  }

  private async addInTurn(returns: NewReturn[]): Promise<ReturnOutcome[]> {
    const outcomes: ReturnOutcome[] = [];
    while (outcomes.length < returns.length && outcomes.at(-1) !== "full") {
      const rest = returns.slice(outcomes.length);
      const largeAt = rest.findIndex(isLarge);
      if (largeAt !== 0) {
        outcomes.push(...(await this.addSmall(largeAt < 0 ? rest : rest.slice(0, largeAt))));
        continue;
      }
      const write = this.lastWrite.then(() => this.write(rest[0] as NewReturn));
      this.lastWrite = write.catch(() => {});
      outcomes.push(await write);
    }
    return returns.map((_, index) => outcomes[index] ?? "full");
  }

  /** It asks first, so that a duplicate, or a return for which there is no room, costs no writing. */
  private async write(entry: NewReturn): Promise<ReturnOutcome> {
    const { body } = entry;
    const handle = `${body.length} ${this.random.bytes(16).toString("hex")}`;
    using _use = this.use(handle);
    const offer = async () => (await this.add([{ ...entry, body: handle }]))[0] as EngineOutcome;
    const answer = await offer();
    if (answer !== "wanted") return answer;
    for (let at = 0; at < body.length; at += PART_BYTES) {
      await this.calls.write("addPart")(handle, at, body.subarray(at, at + PART_BYTES));
    }
    const outcome = await offer();
    if (outcome === "wanted") throw new StoreError("a part of a large return was lost before it was whole");
    return outcome;
  }

  private async read(handle: Handle): Promise<Buffer> {
    using _use = this.use(handle);
    const body = Buffer.allocUnsafeSlow(bytesIn(handle));
    for (let at = 0; at < body.length; ) {
      const part = await this.calls.read("part")(handle, at);
      if (!part) throw new StoreError("a part of a large return is missing from the store");
      at += part.copy(body, at);
    }
    return body;
  }

  private use(handle: Handle): Disposable {
    const { inUse } = this;
    inUse.push(handle);
    return { [Symbol.dispose]: () => void inUse.splice(inUse.indexOf(handle), 1) };
  }
}
