/** What an operator wants kept when a key is taken away: `--rotate-aes-key=False` and `--preserve-minions=True`. */
export interface Spared {
  sharedKey: boolean;
  data: boolean;
}

const NOTHING: Spared = { sharedKey: false, data: false };

export class Sparing {
  private readonly byId = new Map<string, Spared>();

  /** To be asked at the moment that a key is revoked. */
  of(id: string): Spared {
    return this.byId.get(id) ?? NOTHING;
  }

  async during(id: string, spared: Spared, change: () => Promise<void>): Promise<void> {
    this.byId.set(id, spared);
    await change().finally(() => this.byId.delete(id));
  }
}
