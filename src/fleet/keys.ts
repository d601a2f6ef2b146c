/** Whose keys are accepted. The folders are the truth, since `salt-key` and operators change them at any time. */
import { join } from "node:path";
import type { MasterSettings } from "../config/settings.ts";
import type { Context } from "../flow/context.ts";
import type { Pump } from "../flow/pump.ts";
import type { KeyAuthority, Verdict } from "../link/down/key-authority.ts";
import { messageOf } from "../observe/message.ts";
import type { Fields } from "../wire/fields.ts";
import { isValidId } from "../wire/names.ts";
import { cleanPem } from "../wire/public-key.ts";
import { fingerOf } from "./finger.ts";
import { FolderChanges, RESCAN_MS } from "./folder-changes.ts";
import { isKey, KEY_FOLDERS, type KeyState, keyFolder } from "./key-folders.ts";
import type { KeyPolicy } from "./key-policy.ts";
import { inSlices } from "./presence/slices.ts";

const READS_AT_ONCE = 16;

type KeySettings = Pick<MasterSettings, "pki_dir">;

export class Keys implements KeyAuthority {
  private readonly revocationWatchers: ((id: string) => void)[] = [];
  private readonly watchers: ((id: string) => void)[] = [];
  /** Equal for equal sets of ids. */
  private digest = 0n;
  /** With a quick hash of the key and its finger, once it has been read. */
  private readonly accepted = new Map<string, { hash: bigint; finger: string } | undefined>();
  private readonly turns = new Map<string, Promise<unknown>>();
  private readonly changed = new Set<string>();
  private readonly folder: FolderChanges;
  private readonly rereading: Pump;
  private readsAll = false;

  private constructor(
    private readonly context: Context,
    private readonly settings: KeySettings,
    private readonly policy: KeyPolicy,
  ) {
    this.folder = new FolderChanges(context.io, keyFolder(settings.pki_dir, "accepted"));
    this.rereading = context.life.pump("reading changed keys", () => this.rereadChanged().then(() => false));
  }

  static async open(context: Context, settings: KeySettings, policy: KeyPolicy): Promise<Keys> {
    const { io, life } = context;
    const keys = new Keys(context, settings, policy);
    for (const state of Object.keys(KEY_FOLDERS) as KeyState[]) {
      await io.files.makeDirectory(keyFolder(settings.pki_dir, state), 0o750);
    }
    await keys.refresh();
    const unwatch = io.files.watch(keyFolder(settings.pki_dir, "accepted"), (name) => {
      for (const id of name === undefined ? keys.ids() : [name]) if (isValidId(id)) keys.changed.add(id);
      keys.rereading.wake();
    });
    life.whenStopped(unwatch);
    const rescanning = life.pump("listing the accepted keys", () => keys.refresh().then(() => false));
    life.every(RESCAN_MS, () => rescanning.wake());
    return keys;
  }

  /** Calls `revoked` whenever an id's key is no longer accepted. */
  onRevoked(revoked: (id: string) => void): void {
    this.revocationWatchers.push(revoked);
  }

  /** Calls `changed` when an id's key is accepted, read for the first time, replaced or no longer accepted. */
  watch(changed: (id: string) => void): void {
    this.watchers.push(changed);
  }

  get count(): number {
    return this.accepted.size;
  }

  ids(): MapIterator<string> {
    return this.accepted.keys();
  }

  has(id: string): boolean {
    return this.accepted.has(id);
  }

  holds(id: string, pem: string): boolean {
    return this.accepted.get(id)?.hash === hashOf(pem);
  }

  /** Undefined until the key has been read. */
  fingerOf(id: string): string | undefined {
    return this.accepted.get(id)?.finger;
  }

  /** Begins to read every key, and from now on each new one. Otherwise a key is read at its sign-in. */
  readAll(): void {
    if (this.readsAll) return;
    this.readsAll = true;
    const { life, warnings } = this.context;
    const ids = this.ids();
    const readOn = async (): Promise<void> => {
      for (const id of ids) {
        if (life.stopping || this.accepted.get(id)) continue;
        await this.acceptedKey(id).catch((error) => warnings.add("cannot read a key", { cause: messageOf(error) }));
      }
    };
    for (let reader = 0; reader < READS_AT_ONCE; reader++) void readOn();
  }

  acceptedKey(id: string): Promise<string | undefined> {
    return this.inTurn(id, () => this.readAccepted(id));
  }

  judge(id: string, pem: string, grains?: Fields): Promise<Verdict> {
    return this.inTurn(id, async () => {
      const { files } = this.context.io;
      const [rejected, accepted] = await Promise.all([files.stat(this.pathOf("rejected", id)), this.readAccepted(id)]);
      if (rejected) return "rejected";
      if (accepted === pem) return "accepted";
      const pending = accepted === undefined ? await this.read("pending", id) : undefined;
      if ((accepted ?? pending ?? pem) !== pem) return this.file("denied", id, pem);
      const verdict = await this.policy(id, grains);
      if (verdict === "pending") return pending ? "pending" : this.file("pending", id, pem);

      await this.file(verdict, id, pem);
      if (pending) await files.remove(this.pathOf("pending", id));
      if (verdict === "accepted") this.admit(id, pem);
      return verdict;
    });
  }

  /** Changes with the accepted keys. The folder's time tells even of one that came and went. */
  async fingerprint(): Promise<string> {
    const time = await this.folder.time();
    await this.refresh();
    return `${this.digest}/${time}`;
  }

  /** Once this resolves, every key that was added or removed before the call has been noticed. */
  refresh(): Promise<void> {
    return this.folder.ifChanged(() => this.scan());
  }

  /** In one turn, 50,000 keys held the event loop for 35 ms. */
  private async scan(): Promise<void> {
    const { clock, files } = this.context.io;
    const listed = new Set<string>();
    await inSlices(clock, (await files.list(keyFolder(this.settings.pki_dir, "accepted"))) ?? [], (entry) => {
      if (!isKey(entry)) return;
      listed.add(entry.name);
      if (!this.accepted.has(entry.name)) this.admit(entry.name, undefined);
    });
    const absent: string[] = [];
    await inSlices(clock, this.ids(), (id) => listed.has(id) || absent.push(id));
    // The list may be older than a key that was just accepted, so each absence is checked.
    for (const id of absent) await this.acceptedKey(id);
  }

  private async rereadChanged(): Promise<void> {
    for (const id of this.changed) {
      this.changed.delete(id);
      await this.acceptedKey(id);
    }
  }

  private async readAccepted(id: string): Promise<string | undefined> {
    const pem = await this.read("accepted", id);
    const known = this.accepted.get(id)?.hash;
    const replaced = pem !== undefined && known !== undefined && known !== hashOf(pem);
    if ((pem === undefined || replaced) && this.accepted.delete(id)) {
      this.digest ^= hashOf(id);
      for (const revoked of this.revocationWatchers) revoked(id);
      for (const changed of this.watchers) changed(id);
    }
    if (pem !== undefined) this.admit(id, pem);
    return pem;
  }

  private admit(id: string, pem: string | undefined): void {
    if (pem !== undefined && this.holds(id, pem)) return;
    if (!this.accepted.has(id)) this.digest ^= hashOf(id);
    this.accepted.set(id, pem === undefined ? undefined : { hash: hashOf(pem), finger: fingerOf(pem) });
    for (const changed of this.watchers) changed(id);
    if (pem !== undefined || !this.readsAll) return;
    this.changed.add(id);
    this.rereading.wake();
  }

  private async read(state: KeyState, id: string): Promise<string | undefined> {
    const bytes = await this.context.io.files.read(this.pathOf(state, id));
    return bytes && cleanPem(bytes.toString());
  }

  /** Durable, because a file that a power cut left empty would lock its minion out. */
  private async file(state: KeyState, id: string, pem: string): Promise<Verdict> {
    await this.context.io.files.write(this.pathOf(state, id), pem, { mode: 0o644, durable: true });
    return state;
  }

  private pathOf(state: KeyState, id: string): string {
    return join(keyFolder(this.settings.pki_dir, state), id);
  }

  /** Of two keys that claim a new id at once, only one may win. */
  private async inTurn<Result>(id: string, task: () => Promise<Result>): Promise<Result> {
    const turn = this.turns.get(id)?.then(task, task) ?? task();
    this.turns.set(id, turn);
    try {
      return await turn;
    } finally {
      if (this.turns.get(id) === turn) this.turns.delete(id);
    }
  }
}

const hashOf = (text: string): bigint => Bun.hash.wyhash(text);
