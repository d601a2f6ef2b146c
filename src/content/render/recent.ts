/** What was made from texts lately. It forgets in halves, which costs nothing on a hit. */
export class Recent<Made> {
  private young = new Map<string, Made>();
  private old = new Map<string, Made>();
  private youngBytes = 0;

  constructor(private readonly bytesMax: number) {}

  /** `bytes` is about what the key and its value hold. */
  get(key: string, bytes: number, make: () => Made): Made {
    const known = this.young.get(key);
    if (known !== undefined) return known;
    const made = this.old.get(key) ?? make();
    if (bytes > this.bytesMax / 2) return made;
    this.youngBytes += bytes;
    if (this.youngBytes > this.bytesMax / 2) [this.old, this.young, this.youngBytes] = [this.young, new Map(), bytes];
    this.young.set(key, made);
    return made;
  }
}
