import { Lru } from "../../content/files/lru.ts";
import type { Query } from "../../content/mine/query.ts";
import type { Answer } from "../../content/mine/rows.ts";
import { ENTRY_BYTES } from "../../flow/budget.ts";

const keyOf = ({ address, exactPillar, functions, nested }: Query, from: string): string =>
  JSON.stringify([from, exactPillar, nested, functions]) + address.toString("latin1");

/** Each master is asked every time, but an answer that has not changed need neither travel nor be merged again. */
export class LastAnswers<Kept extends Answer = Answer> {
  private readonly kept: Lru<Kept>;

  constructor(bytesMax: number) {
    this.kept = new Lru(bytesMax);
  }

  get(query: Query, from: string): Kept | undefined {
    return this.kept.get(keyOf(query, from));
  }

  set(query: Query, from: string, answer: Kept): Kept {
    const key = keyOf(query, from);
    this.kept.set(key, answer, key.length + answer.packed.length + ENTRY_BYTES);
    return answer;
  }
}
