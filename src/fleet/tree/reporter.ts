/** Tells one master above of the map: everything first, and then each change, as fast as the lane's credit allows. */

import type { Context } from "../../flow/context.ts";
import type { Pump } from "../../flow/pump.ts";
import { nextTurn } from "../../io/timing.ts";
import type { Link } from "../../link/brine/link.ts";
import { packMap, spliceArray } from "../../wire/msgpack.ts";
import { Backlog } from "./backlog.ts";
import { type Entry, packSparse } from "./entry.ts";

const PAGE_BYTES = 32 * 1024;
/** More than a report holds beside its entries. */
const HEAD_BYTES = 100;

export interface Reported {
  names(): Iterator<string>;
  entry(name: string): Entry | undefined;
  unlisted(): number;
}

export class Reporter {
  private readonly backlog: Backlog;
  private readonly pump: Pump;
  private told = { more: true, unlisted: 0 };

  constructor(
    { io, life }: Context,
    private readonly link: Link,
    private readonly map: Reported,
  ) {
    this.backlog = new Backlog(() => map.names());
    this.backlog.startOver();
    this.pump = life.passingPump("reporting to a master", async () => {
      // What changes in one turn goes in one report.
      await nextTurn(io.clock);
      // A daemon that is letting go of its peers would tell of that. The next program sends a snapshot.
      return !life.restarting && this.sendPage();
    });
    link.use("map", {
      acknowledged: () => this.told.more && this.pump.wake(),
      retell: () => {
        this.backlog.startOver();
        this.pump.wake();
      },
    });
    this.pump.wake();
  }

  /** Without a name, only the number of unlisted keys has changed. */
  changed(name?: string): void {
    if (name !== undefined) this.backlog.add(name);
    this.pump.wake();
  }

  stop(): void {
    this.pump.stop();
  }

  /** Says whether there may be another. */
  private sendPage(): boolean {
    const { backlog, link, map, told } = this;
    const unlisted = map.unlisted();
    if (backlog.empty && !told.more && unlisted === told.unlisted) return false;
    if (!link.hasCredit("map")) {
      // The master may have lowered the credit, and the next acknowledgement must wake this all the same.
      told.more = true;
      return false;
    }
    const { begins, inSnapshot } = backlog;
    backlog.begins = false;
    const entries: Buffer[] = [];
    let bytes = HEAD_BYTES;
    while (bytes < PAGE_BYTES) {
      const name = backlog.next();
      if (name === undefined) break;
      const entry = packSparse([name, map.entry(name) ?? null]);
      entries.push(entry);
      bytes += entry.length;
    }
    this.told = { more: !backlog.empty || !link.hasCredit("map", bytes), unlisted };
    const head = { begins, ends: inSnapshot && !backlog.inSnapshot, ...this.told };
    link.trySend("map", { message: packMap(head, { entries: spliceArray(entries) }), sent() {} });
    return !backlog.empty;
  }
}
