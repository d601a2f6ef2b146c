/** Does a piece of work once for many askers. Nothing is kept after it ends. */
export class Sharing<Result> {
  private readonly running = new Map<string, Promise<Result>>();
  private readonly waiting = new Map<string, Promise<Result>>();

  /** Joins the run that is under way, if there is one. */
  join(key: string, work: () => Promise<Result>): Promise<Result> {
    return this.running.getOrInsertComputed(key, () => work().finally(() => this.running.delete(key)));
  }

  /** Joins the next run, whose result is no older than this call. */
  fresh(key: string, work: () => Promise<Result>): Promise<Result> {
    const running = this.running.get(key);
    if (!running) return this.join(key, work);
    const next = (): Promise<Result> => {
      this.waiting.delete(key);
      return this.join(key, work);
    };
    return this.waiting.getOrInsertComputed(key, () => running.then(next, next));
  }
}
