/** Runs the tasks of each key one after another. Whoever queues a task counts its memory. */
export class KeyedTurns {
  private readonly last = new Map<string, Promise<unknown>>();

  async run<Result>(key: string, task: () => Promise<Result>): Promise<Result> {
    const turn = this.last.get(key)?.then(task, task) ?? task();
    this.last.set(key, turn);
    try {
      return await turn;
    } finally {
      if (this.last.get(key) === turn) this.last.delete(key);
    }
  }
}
