/** A master changes its own keys for a command on its host, or for a master above where its config allows that. */
import { join } from "node:path";
import type { MasterSettings } from "../../config/settings.ts";
import { DROPFILE, type KeyState } from "../../fleet/key-folders.ts";
import type { Context } from "../../flow/context.ts";
import { messageOf } from "../../observe/message.ts";
import { pack } from "../../wire/msgpack.ts";
import { fingerprint } from "../../wire/public-key.ts";
import type { Core } from "../core.ts";
import { DONE, KeyFiles } from "./key-files.ts";
import type { Change, KeyAct, KeyRef } from "./procedures.ts";

export class OwnKeys {
  private readonly files: KeyFiles;

  constructor(
    private readonly context: Context,
    private readonly settings: MasterSettings,
    private readonly parts: Pick<Core, "keys" | "events" | "sparing">,
  ) {
    this.files = new KeyFiles(context.io.files, settings.pki_dir);
  }

  read(keys: KeyRef[]): Promise<(string | null)[]> {
    return Array.fromAsync(keys, async ({ state, id }) => (await this.files.read(state, id)) ?? null);
  }

  /** `through` is the relays that the request has passed, and is empty if it was made on this host. */
  async change(act: KeyAct, change: Change, through: readonly string[]): Promise<(string | null)[]> {
    const { context, settings } = this;
    const fromAbove = through.length > 0;
    const asked = { act, user: change.user, through };
    if (fromAbove && !settings.brine.keys_from_above.includes(act)) {
      context.warnings.add("refused a change of keys that brine.keys_from_above does not allow", asked);
      throw new Error(`its brine.keys_from_above does not allow "${act}"`);
    }
    const problems = await Array.fromAsync(change.keys, async (key) => {
      try {
        if (await this.isDone(act, key)) return null;
        if (fromAbove) await this.checkFromAbove(act, key);
        await this.apply(act, key, change);
        context.log[fromAbove ? "warn" : "info"]({ ...key, ...asked }, "changed a key on request");
        return null;
      } catch (error) {
        return messageOf(error);
      }
    });
    // Under `rotate_aes_key` the loss of a key is enough.
    if (act !== "accept" && change.rotate && !settings.rotate_aes_key && problems.includes(null)) {
      await context.io.files.write(join(settings.cachedir, DROPFILE), "", { mode: 0o400 });
    }
    return problems;
  }

  /** A request is made again if its answer is lost, and comes twice to a relay that has two paths. */
  private async isDone(act: KeyAct, { id, state, finger }: KeyRef): Promise<boolean> {
    if ((await this.fingerOf(state, id)) !== undefined) return false;
    const now = await this.fingerOf(act === "delete" ? "accepted" : DONE[act], id);
    if (act === "delete" ? now !== finger : now !== undefined && now === (finger ?? now)) return true;
    throw new Error(`it is no longer ${state}`);
  }

  private async checkFromAbove(act: KeyAct, { id, state, finger }: KeyRef): Promise<void> {
    if ((await this.fingerOf(state, id)) !== finger) throw new Error("it is not the key that was shown; list it again");
    const replaces = act === "accept" && ((await this.fingerOf("accepted", id)) ?? finger) !== finger;
    if (replaces && !this.settings.brine.keys_from_above.includes("delete")) {
      throw new Error('that would replace the accepted key of this id, and brine.keys_from_above lacks "delete"');
    }
  }

  private async apply(act: KeyAct, { id, state }: KeyRef, { rotate, preserve }: Change): Promise<void> {
    const { keys, events, sparing } = this.parts;
    await sparing.during(id, { sharedKey: rotate === false, data: preserve }, async () => {
      await this.files.change(act, state, id);
      // Reading it puts the change in force before the answer.
      await keys.acceptedKey(id);
    });
    events.fromThisHost({ tag: "salt/key", data: pack({ result: true, act, id }) });
  }

  private async fingerOf(state: KeyState, id: string): Promise<string | undefined> {
    const pem = await this.files.read(state, id);
    return pem === undefined ? undefined : fingerprint(pem, "sha256");
  }
}
