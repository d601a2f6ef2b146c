/** Approves keys as relays, withdraws that, and lists them. It works on folders, so the master may be stopped. */
import type { MasterSettings } from "../../config/settings.ts";
import type { Calling } from "../../control/call.ts";
import { KeyFiles } from "../../control/keys/key-files.ts";
import { REREAD_RELAYS } from "../../control/keys/procedures.ts";
import { listKeys } from "../../fleet/key-folders.ts";
import { type RelayFiles, relayFiles } from "../../fleet/relay-files.ts";
import { files } from "../../io/files.ts";
import { messageOf } from "../../observe/message.ts";
import { byCodePoint } from "../../python/spelling.ts";
import { compileGlobs } from "../../wire/glob.ts";
import { pack, spliceMap } from "../../wire/msgpack.ts";
import { cleanPem, fingerprint } from "../../wire/public-key.ts";
import { printable } from "../output/printable.ts";
import { type Printer, printLine } from "../output/printer.ts";
import { confirm } from "./confirm.ts";
import type { KeyFlags } from "./flags.ts";
import { GROUNDS, type Ground, relayGrounds } from "./grounds.ts";
import { noMatch } from "./look.ts";
import { handOver } from "./owner.ts";
import { at } from "./place.ts";
import { wantsData } from "./table.ts";
import { isNotRunning, lowerPlaces, promptly } from "./through-master.ts";
import { warn } from "./warn.ts";

/** Each command resolves to the exit code. */
export class RelayCommands {
  private readonly folders: RelayFiles;
  private readonly keyFiles: KeyFiles;

  constructor(
    private readonly settings: MasterSettings,
    private readonly flags: KeyFlags,
    private readonly master: Calling,
  ) {
    this.folders = relayFiles(files, settings);
    this.keyFiles = new KeyFiles(files, settings.pki_dir);
  }

  async list(print: Printer): Promise<number> {
    const minionsToo = await this.tellMaster();
    const grounds = await this.grounds();
    const waiting = (await this.accepted("*", await this.folders.waiting.ids())).filter((id) => !grounds.has(id));
    const relays = Array.from(grounds, ([id, by]) => {
      const globs = this.settings.brine.relays.get(id) ?? null;
      return [id, { by, globs, minion: minionsToo?.includes(id) ?? null }] as const;
    });
    if (wantsData(print)) {
      const packed = spliceMap(relays.map(([id, relay]) => [id, pack(relay)]));
      print(spliceMap(Object.entries({ relays: packed, waiting: pack(waiting) })));
      return 0;
    }
    const lines = relays.map(([id, { by, globs, minion }]) => {
      const scope = globs ? `, for ${globs.join(" ") || "no other id"}` : "";
      return print.paint("green", printable(`${id}:  ${GROUNDS[by]}${scope}${minion ? "; also a minion here" : ""}`));
    });
    lines.push(
      print.paint("boldRed", "Waiting for Approval:"),
      ...waiting.map((id) => print.paint("red", printable(id))),
    );
    print.text([print.paint("boldGreen", "Relays:"), ...lines].join("\n"));
    return 0;
  }

  async approve(match: string): Promise<number> {
    const pems = new Map<string, string>();
    for (const id of await this.accepted(match)) pems.set(id, await this.pemOf(id));
    if (pems.size === 0) return this.pointBelow(match).then(() => noMatch(match, ["accepted"]));
    const rows = Array.from(pems, ([id, pem]) => `${id}:  ${fingerprint(pem, this.settings.hash_type)}`);
    if (!(await this.agreed("The following keys are going to be approved as relays:", rows))) return 0;
    for (const [id, pem] of pems) await this.folders.approvals.add(id, pem);
    await handOver(this.folders.approvals.path, this.settings.pki_dir);
    await this.tellMaster();
    for (const id of pems.keys()) this.say(`Relay ${id} approved.`);
    return 0;
  }

  async withdraw(match: string): Promise<number> {
    const { brine, auto_accept } = this.settings;
    const among = new Set([...(await this.grounds()).keys(), ...(await this.folders.waiting.ids())]);
    const matching = await this.accepted(match, among);
    if (matching.length === 0) throw new Error(`no relay matches "${match}"`);
    const named = matching.find((id) => brine.relays.has(id));
    if (named !== undefined) throw new Error(`${named} is named in brine.relays; take it out and restart the master`);
    if (!(await this.agreed("The following keys are going to be relays no longer:", matching))) return 0;
    for (const id of matching) for (const folder of Object.values(this.folders)) await folder.remove(id);
    await this.tellMaster();
    for (const id of matching) this.say(`Relay ${id} withdrawn.`);
    if (auto_accept) warn("under auto_accept, a key is a relay again as soon as it acts as one");
    return 0;
  }

  async forgetMinion(match: string): Promise<number> {
    const shared = await this.master.call(REREAD_RELAYS, { forgetMinions: [] });
    const forgetMinions = await this.accepted(match, new Set(shared));
    if (forgetMinions.length === 0) throw new Error(`no relay that is also a minion here matches "${match}"`);
    await this.master.call(REREAD_RELAYS, { forgetMinions });
    for (const id of forgetMinions) this.say(`The minion on relay ${id} is no longer expected.`);
    return 0;
  }

  /** Only the master that a relay signs in to can approve it. */
  private async pointBelow(match: string): Promise<void> {
    for (const place of await lowerPlaces(this.master).catch(() => [])) {
      const keys = (await place.find(match.split(",")).catch(() => [])).filter(({ group }) => group === "accepted");
      if (keys.length === 0) continue;
      const names = keys.length === 1 ? `${keys[0]?.name} is` : `${keys.length} matching keys are`;
      warn(`${names} accepted${at(place)}; run --approve-relay on that relay`);
    }
  }

  private async grounds(): Promise<Map<string, Ground>> {
    return relayGrounds(this.settings, await this.accepted("*"));
  }

  private async accepted(match: string, among?: { has(id: string): boolean }): Promise<string[]> {
    const ids = (await listKeys(files, this.settings.pki_dir, "accepted")).filter(compileGlobs(match.split(",")));
    return ids.filter((id) => among?.has(id) ?? true).sort(byCodePoint);
  }

  private async pemOf(id: string): Promise<string> {
    return cleanPem((await this.keyFiles.read("accepted", id)) ?? "");
  }

  /** Resolves to the relays whose key a minion shares, if a master runs. */
  private tellMaster(): Promise<string[] | undefined> {
    return promptly(this.master.call(REREAD_RELAYS, { forgetMinions: [] })).catch((error) => {
      if (!isNotRunning(error)) warn(`the master was not told: ${messageOf(error)}`);
      return undefined;
    });
  }

  private async agreed(heading: string, rows: string[]): Promise<boolean> {
    const { quiet, yes } = this.flags;
    if (!(quiet && yes)) printLine([heading, ...rows.map(printable)].join("\n"));
    return yes || confirm(false);
  }

  private say(text: string): void {
    if (!this.flags.quiet) printLine(printable(text));
  }
}
