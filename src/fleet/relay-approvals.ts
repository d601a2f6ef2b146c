/** Which keys may act as relays. `brine key` changes the folders at any time, so they are read again and again. */
import type { MasterSettings } from "../config/settings.ts";
import type { Context } from "../flow/context.ts";
import { Gate } from "../flow/gate.ts";
import type { Pump } from "../flow/pump.ts";
import { messageOf } from "../observe/message.ts";
import type { Store } from "../store/store.ts";
import { cleanPem } from "../wire/public-key.ts";
import type { Keys } from "./keys.ts";
import { type RelayFiles, relayFiles } from "./relay-files.ts";

const RESCAN_MS = 2000;
const MARKERS_ADOPTED = "syndic markers adopted";
const NOT_APPROVED =
  "a key that is not a relay tried to speak for others; if it is one, run `brine key --approve-relay ID` or name it in brine.relays";

export class RelayApprovals {
  private readonly folders: RelayFiles;
  /** With the key that was approved. */
  private approved = new Map<string, string>();
  /** Adopted from markers where `pki_dir` cannot be written. */
  private readonly unrecorded = new Map<string, string>();
  private marked = new Set<string>();
  private waiting = new Set<string>();
  /** What has happened since the folders were last written. */
  private readonly news = new Map<string, "acted" | "refused" | "revoked">();
  private readonly turn = new Gate(1);
  private readonly rescanning: Pump;

  constructor(
    private readonly context: Context,
    private readonly settings: MasterSettings,
    private readonly keys: Keys,
    private readonly reread: () => void,
  ) {
    this.folders = relayFiles(context.io.files, settings);
    this.rescanning = context.life.pump("keeping the folders of relays", () => this.refresh().then(() => false));
  }

  async start(store: Store): Promise<void> {
    const { life } = this.context;
    if ((await store.value(MARKERS_ADOPTED)) === undefined) await this.adoptMarkers(store);
    await this.read();
    life.every(RESCAN_MS, () => this.rescanning.wake());
    life.drainUntil(() => this.rescanning.idle);
    this.rescanning.wake();
  }

  /** Under `auto_accept` any key may be a relay, and is one once it has acted as one. */
  has(id: string): boolean {
    const pem = this.approved.get(id);
    if (pem !== undefined && this.keys.holds(id, pem)) return true;
    const { brine, auto_accept } = this.settings;
    return (brine.relays.has(id) || (auto_accept && this.isMarked(id))) && this.keys.has(id);
  }

  ids(): Set<string> {
    const candidates = [this.settings.brine.relays, this.approved, this.marked, this.news];
    return new Set(candidates.flatMap((ids) => [...ids.keys()]).filter((id) => this.has(id)));
  }

  waitingIds(): string[] {
    return [...this.waiting].filter((id) => this.keys.has(id) && !this.has(id));
  }

  allows(id: string): boolean {
    if (this.has(id) || (this.settings.auto_accept && this.keys.has(id))) return true;
    this.context.warnings.add(NOT_APPROVED, { id });
    if (!this.waiting.has(id)) this.note(id, "refused");
    return false;
  }

  note(id: string, news: "acted" | "refused" | "revoked"): void {
    if (this.news.get(id) === news) return;
    if (news === "revoked" && ![this.approved, this.marked, this.waiting, this.news].some((ids) => ids.has(id))) return;
    this.news.set(id, news);
    this.rescanning.wake();
  }

  /** Once this resolves, whatever was changed in the folders before the call is in force. */
  refresh(): Promise<void> {
    return this.turn.run(async () => {
      await this.read();
      await this.write();
    });
  }

  /** Salt, and a Brine that knew no approvals, let any key be a relay. Those that were stay so. */
  private async adoptMarkers(store: Store): Promise<void> {
    const { log, warnings } = this.context;
    for (const id of await this.folders.markers.ids()) {
      const pem = await this.keys.acceptedKey(id);
      if (pem === undefined || this.settings.brine.relays.has(id)) continue;
      log.info({ id }, "approved a relay that was marked as a syndic");
      await this.folders.approvals.add(id, pem).catch((error) => {
        warnings.add("cannot record the approval of a relay, so its marker counts", { id, cause: messageOf(error) });
        this.unrecorded.set(id, pem);
      });
    }
    if (this.unrecorded.size === 0) await store.setValue(MARKERS_ADOPTED, "yes");
  }

  private isMarked(id: string): boolean {
    const news = this.news.get(id);
    return news === undefined ? this.marked.has(id) : news === "acted";
  }

  private async read(): Promise<void> {
    const { approvals, markers, waiting } = this.folders;
    const marked = await markers.ids();
    for (const id of this.unrecorded.keys()) if (!marked.has(id)) this.unrecorded.delete(id);
    const approved = new Map(this.unrecorded);
    for (const id of await approvals.ids()) {
      const pem = cleanPem((await approvals.read(id)) ?? "");
      // The key is read so that `holds` knows it.
      if (!this.keys.holds(id, pem)) await this.keys.acceptedKey(id);
      approved.set(id, pem);
    }
    [this.approved, this.marked, this.waiting] = [approved, marked, await waiting.ids()];
    this.reread();
  }

  private async write(): Promise<void> {
    const { approvals, markers, waiting } = this.folders;
    const { keys } = this;
    const news = new Map(this.news);
    for (const [id, pem] of this.approved) {
      if (!keys.holds(id, pem) && !this.unrecorded.has(id)) await approvals.remove(id);
    }
    for (const id of new Set([...this.ids(), ...this.marked, ...this.waiting, ...news.keys()])) {
      const isRelay = this.has(id);
      const revoked = news.get(id) === "revoked";
      // A marker without a key is not Brine's to remove.
      const marked = isRelay || (this.marked.has(id) && !keys.has(id) && !revoked);
      if (marked !== this.marked.has(id)) await markers[marked ? "add" : "remove"](id);
      this.marked[marked ? "add" : "delete"](id);
      const waits = (this.waiting.has(id) || news.get(id) === "refused") && keys.has(id) && !isRelay && !revoked;
      if (waits !== this.waiting.has(id)) await waiting[waits ? "add" : "remove"](id);
      this.waiting[waits ? "add" : "delete"](id);
      if (this.news.get(id) === news.get(id)) this.news.delete(id);
    }
  }
}
