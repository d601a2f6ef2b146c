import type { Query } from "../../content/mine/query.ts";
import type { Answer } from "../../content/mine/rows.ts";
import { ENTRY_BYTES } from "../../flow/budget.ts";

const keyOf = ({ address, exactPillar, functions, nested }: Query, from: string): string =>
  JSON.stringify([from, exactPillar, nested, functions]) + address.toString("latin1");

/** Each master is asked every time, but an answer that has not changed need neither travel nor be merged again. */
export class LastAnswers<Kept extends Answer = Answer> {
  /** The one set longest ago comes first. */
  private readonly kept = new Map<string, Kept>();
  private bytes = 0;

  constructor(private readonly bytesMax: number) {}

  get(query: Query, from: string): Kept | undefined {
    return this.kept.get(keyOf(query, from));
  }

  set(query: Query, from: string, answer: Kept): Kept {
    const key = keyOf(query, from);
    this.delete(key);
    this.kept.set(key, answer);
    this.bytes += sizeOf(key, answer);
    for (const oldest of this.kept.keys()) {
      if (this.bytes <= this.bytesMax) break;
      this.delete(oldest);
    }
    return answer;
  }

  private delete(key: string): void {
    const answer = this.kept.get(key);
    if (answer) this.bytes -= sizeOf(key, answer);
    this.kept.delete(key);
  }
}

const sizeOf = (key: string, { packed }: Answer): number => key.length + packed.length + ENTRY_BYTES;
