/** Past this many, starting over is as cheap, and ids that come and go cannot grow the backlog without end. */
const CHANGED_MAX = 100_000;

/** The names of the entries that a follower of the map has yet to get. Each is read only when its turn comes. */
export class Backlog {
  /** Set when everything is to be given anew. The follower clears it once it has said so. */
  begins = false;
  private everything: Iterator<string> | undefined;
  private readonly changed = new Set<string>();
  private cursor: Iterator<string> | undefined;

  constructor(private readonly allNames: () => Iterator<string>) {}

  get inSnapshot(): boolean {
    return this.everything !== undefined;
  }

  get empty(): boolean {
    return !this.inSnapshot && this.changed.size === 0;
  }

  startOver(): void {
    this.begins = true;
    this.everything = this.allNames();
    this.changed.clear();
  }

  add(name: string): void {
    this.changed.add(name);
    if (this.changed.size > CHANGED_MAX) this.startOver();
  }

  next(): string | undefined {
    const name: string | undefined = this.everything?.next().value;
    if (name !== undefined) return name;
    this.everything = undefined;
    // A new iterator for each name would pass over all the holes that the earlier ones left.
    this.cursor ??= this.changed.values();
    const changed: string | undefined = this.cursor.next().value;
    if (changed === undefined) this.cursor = undefined;
    else this.changed.delete(changed);
    return changed;
  }
}
