import type { Context } from "../../src/flow/context.ts";
import { system } from "../../src/io/system.ts";
import { Warnings } from "../../src/observe/warnings.ts";
import type { Store, StoreOptions } from "../../src/store/store.ts";
import { RecordedLog } from "../observe/recorded-log.ts";
import { START_MS } from "./samples.ts";

export type Settings = Omit<StoreOptions, "path" | "newId">;
export type StoreContext = Pick<Context, "io" | "log" | "warnings">;

/** Opens the same database each time it is called. */
export type OpenStore = (context: StoreContext, settings: Settings) => Promise<Store>;
export type NewDatabase = () => OpenStore;
export type NewSite = () => Site;

const USUAL: Settings = { upstreams: ["top"], bytesMax: 1e9, outboxBytesMax: 1e8, keepMs: 0, keepDelivered: true };

/** One database, with a steady clock that moves only when a test says so. */
export class Site {
  private static readonly opened: Store[] = [];
  nowMs = START_MS;
  readonly log = new RecordedLog();
  readonly warnings = new Warnings(this.log, { after: () => () => {} });

  constructor(private readonly openStore: OpenStore) {}

  static async closeAll(): Promise<void> {
    await Promise.all(Site.opened.splice(0).map((store) => store.close()));
  }

  async open(settings: Partial<Settings> = {}): Promise<Store> {
    const { log, warnings } = this;
    const io = { ...system, clock: { ...system.clock, steady: () => this.nowMs } };
    const store = await this.openStore({ io, log, warnings }, { ...USUAL, ...settings });
    Site.opened.push(store);
    return store;
  }
}
