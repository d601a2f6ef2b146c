/** A queue whose entries are numbered from its creation, and whose front is cheap to remove at any length. */
export class Fifo<Entry> {
  /** The number of the oldest entry. */
  first = 0;
  private entries: (Entry | undefined)[] = [];
  private removed = 0;

  get length(): number {
    return this.entries.length - this.removed;
  }

  /** The number that the next entry will get. */
  get end(): number {
    return this.first + this.length;
  }

  at(number: number): Entry | undefined {
    return this.entries[number - this.first + this.removed];
  }

  *[Symbol.iterator](): Iterator<Entry> {
    for (let number = this.first; number < this.end; number++) yield this.at(number) as Entry;
  }

  push(entry: Entry): void {
    this.entries.push(entry);
  }

  shift(): Entry | undefined {
    if (this.length === 0) return undefined;
    const entry = this.entries[this.removed];
    this.entries[this.removed++] = undefined;
    this.first++;
    if (this.removed > this.length) {
      this.entries = this.entries.slice(this.removed);
      this.removed = 0;
    }
    return entry;
  }
}
