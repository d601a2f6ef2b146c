/**
 * Stands in for a stock master: a Brine one that answers each offer of a link with nil, as Salt does. Its relays and
 * minions then speak plain Salt to it. That tests their side of it, and says nothing about Salt's own.
 */
import type { Clock } from "../../../src/io/io.ts";
import { BrinePeers } from "../../../src/link/down/brine-peers.ts";
import { NIL } from "../../../src/wire/msgpack.ts";

export class StockTops implements Disposable {
  /** Each process has a clock of its own, which tells it from the others. */
  readonly clocks = new Set<Clock>();
  private readonly welcome = BrinePeers.prototype.welcome;

  constructor() {
    const { clocks, welcome } = this;
    BrinePeers.prototype.welcome = async function (opened, connection, reply) {
      if (clocks.has(Reflect.get(this, "context").io.clock)) reply(NIL);
      else await welcome.call(this, opened, connection, reply);
    };
  }

  [Symbol.dispose](): void {
    BrinePeers.prototype.welcome = this.welcome;
  }
}
