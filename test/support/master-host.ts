import { existsSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Outcome, RunOptions } from "./command.ts";
import { EventReader } from "./event-reader.ts";
import { Host, type HostOptions } from "./host.ts";
import { minionPkiDir } from "./minion-identity.ts";
import { freePort, isListening, LOOPBACK } from "./ports.ts";
import { writeFiles } from "./scratch.ts";

export interface MasterOptions extends HostOptions {
  id?: string;
}

export type KeyFolder = "minions" | "minions_pre" | "minions_rejected" | "minions_denied";

/** The settings that make a master the top of a tree. */
export const TOP_SETTINGS = { order_masters: true, syndic_wait: 1 };

/** A master. It accepts every key unless its settings turn `auto_accept` off. */
export class MasterHost extends Host {
  readonly publishPort = freePort();
  readonly retPort = freePort();
  readonly pkiDir = join(this.root, "etc/salt/pki/master");
  readonly cacheDir = join(this.root, "var/cache/salt/master");
  readonly sockDir = join(this.root, "var/run/salt/master");
  readonly fileRoot = join(this.root, "srv/salt");
  readonly pillarRoot = join(this.root, "srv/pillar");
  readonly eventSocket = join(this.sockDir, "master_event_pub.ipc");

  constructor(options: MasterOptions) {
    super(options.id ?? "master", options.transport ?? "zeromq", options);
    for (const folder of [this.fileRoot, this.pillarRoot]) mkdirSync(folder, { recursive: true });
    this.configure("master", {
      interface: LOOPBACK,
      publish_port: this.publishPort,
      ret_port: this.retPort,
      auto_accept: true,
      worker_threads: 2,
      file_roots: { base: [this.fileRoot] },
      pillar_roots: { base: [this.pillarRoot] },
      ...options.settings,
    });
  }

  /** `salt` or `brine exec`, whichever belongs to the software that the host runs. */
  exec(args: string[], options?: RunOptions): Promise<Outcome> {
    return this.#ownCommand("exec", "salt", args, options);
  }

  /** `salt-run` or `brine run`. */
  runner(args: string[], options?: RunOptions): Promise<Outcome> {
    return this.#ownCommand("run", "salt-run", args, options);
  }

  /** `salt-key` or `brine key`. */
  key(args: string[], options?: RunOptions): Promise<Outcome> {
    return this.#ownCommand("key", "salt-key", args, options);
  }

  events(): Promise<EventReader> {
    return EventReader.connect(this.eventSocket);
  }

  /** The ids in one of the key folders. */
  keysIn(folder: KeyFolder): string[] {
    const path = join(this.pkiDir, folder);
    return existsSync(path) ? readdirSync(path).sort() : [];
  }

  /** Files the keys of minions or relays as accepted, with no sign-in. */
  preAccept(...hosts: Host[]): void {
    for (const host of hosts) {
      writeFiles(this.pkiDir, { [`minions/${host.id}`]: readFileSync(join(minionPkiDir(host), "minion.pub")) });
    }
  }

  protected override async startRole(_awaitSignIn: boolean): Promise<void> {
    this.spawn("master");
    if (this.software === "brine") return this.untilBrineLogs("ready");
    for (const address of [this.retPort, this.publishPort, this.eventSocket]) {
      await this.untilStarted(`to listen on ${address}`, () => isListening(address));
    }
  }

  #ownCommand(verb: string, program: string, args: string[], options?: RunOptions): Promise<Outcome> {
    const { software } = this;
    return software === "brine" ? this.brine(verb, args, options) : this.stock(software, program, args, options);
  }
}
