import type { Topic } from "../store.ts";

export function resultTopics(results: { jid: string }[]): Topic[] {
  const topics: Topic[] = ["outbox", "log"];
  let last: string | undefined;
  for (const { jid } of results) {
    if (jid !== last) topics.push(`job ${jid}`);
    last = jid;
  }
  return topics;
}

export class Watchers {
  private readonly byTopic = new Map<Topic, Set<() => void>>();

  add(topic: Topic, wake: () => void): () => void {
    const watching = this.byTopic.getOrInsertComputed(topic, () => new Set()).add(wake);
    return () => {
      if (watching.delete(wake) && watching.size === 0) this.byTopic.delete(topic);
    };
  }

  /**
   * Watchers are woken as soon as the write is queued. A group's reads run after its commit, so theirs ride along
   * and save a trip to the store's thread.
   */
  after<Args extends unknown[], Result>(
    write: (...args: Args) => Result,
    topics: (...args: NoInfer<Args>) => Topic[],
  ): (...args: Args) => Result {
    return (...args) => {
      const result = write(...args);
      for (const topic of topics(...args)) for (const wake of this.byTopic.get(topic) ?? []) wake();
      return result;
    };
  }
}
