import { userInfo } from "node:os";
import { join } from "node:path";
import { stringify } from "yaml";
import type { Restarted } from "../../src/control/restart/protocol.ts";
import { type Outcome, type RunOptions, run, succeeded } from "./command.ts";
import { Daemon } from "./daemon.ts";
import type { Environment } from "./process-group.ts";
import type { Release, Software, Transport } from "./releases.ts";
import { scratchFolder, writeFiles } from "./scratch.ts";
import { installSalt, stockProgram } from "./stock.ts";
import { until } from "./until.ts";

export const BRINE = [process.execPath, join(import.meta.dir, "../../src/main.ts")];

export type Settings = Record<string, unknown>;
export type Role = "master" | "syndic" | "minion";

export interface HostOptions {
  software: Software;
  /** By default that of the master above, or ZeroMQ. */
  transport?: Transport;
  /** Added to the role's config file: `minion` on a minion, otherwise `master`. */
  settings?: Settings;
  /** Added to the environment of the host's daemons. */
  env?: Environment;
  /** The daemons' limit on open files. By default it is this process's. */
  filesMax?: number;
  /** By default `info` for Brine, which `start` relies on, and `warning` for Salt. */
  logLevel?: string;
}

/** A machine, as far as Salt can tell: a config folder and a `root_dir`, on which Brine or stock Salt can be started. */
export abstract class Host {
  readonly root = scratchFolder();
  readonly configDir = join(this.root, "etc/salt");
  software: Software;
  daemons: Daemon[] = [];
  readonly #options: HostOptions;
  readonly #config: Record<"master" | "minion", Settings> = { master: {}, minion: {} };

  constructor(
    readonly id: string,
    readonly transport: Transport,
    options: HostOptions,
  ) {
    this.software = options.software;
    this.#options = options;
  }

  /** Starts the daemons, as other software if that is given, and waits until the host is ready for jobs. */
  async start(software: Software = this.software): Promise<this> {
    await this.startDaemons(software, true);
    return this;
  }

  /** Like `start`, but does not wait for a sign-in: for a key that is not accepted yet, or a master that is down. */
  async launch(software: Software = this.software): Promise<this> {
    await this.startDaemons(software, false);
    return this;
  }

  async stop(graceMs?: number): Promise<void> {
    for (const daemon of this.daemons.toReversed()) await daemon.stop(graceMs);
  }

  async restart(software: Software = this.software): Promise<this> {
    await this.stop();
    return this.start(software);
  }

  /** `brine restart`, which must succeed. */
  async restartInPlace(): Promise<Restarted> {
    return JSON.parse(succeeded(await this.brine("restart", ["--json"])).stdout);
  }

  kill(signal: NodeJS.Signals): void {
    for (const daemon of this.daemons) daemon.kill(signal);
  }

  /** The host's one daemon; on a stock relay, its salt-master. */
  get daemon(): Daemon {
    const [first] = this.daemons;
    if (!first) throw new Error(`${this.id} has not been started`);
    return first;
  }

  get pid(): number {
    return this.daemon.pid;
  }

  /** What the daemons have logged since the last start. */
  log(): string {
    return this.daemons.map((daemon) => daemon.log()).join("");
  }

  /** Merges settings into a config file, for the next start. `undefined` removes a setting. */
  configure(file: "master" | "minion", settings: Settings): void {
    const common = { root_dir: this.root, user: userInfo().username, transport: this.transport };
    this.#config[file] = { ...common, ...this.#config[file], ...settings };
    writeFiles(this.configDir, { [file]: stringify(this.#config[file], { version: "1.1" }) });
  }

  /** Runs `brine VERB -c DIR ARGS` on this host. */
  brine(verb: string, args: string[] = [], options?: RunOptions): Promise<Outcome> {
    return run([...BRINE, verb, "-c", this.configDir, ...args], options);
  }

  /** Runs one of a stock release's commands, such as `salt`, `salt-key` or `salt-call`, on this host. */
  async stock(release: Release, program: string, args: string[], options?: RunOptions): Promise<Outcome> {
    await installSalt(release);
    return run([stockProgram(release, program), "-c", this.configDir, ...args], options);
  }

  protected abstract startRole(awaitSignIn: boolean): Promise<void>;

  protected spawn(role: Role): void {
    const { software } = this;
    const program = software === "brine" ? [...BRINE, role] : [stockProgram(software, `salt-${role}`)];
    const level = this.#options.logLevel ?? (software === "brine" ? "info" : "warning");
    const { filesMax } = this.#options;
    const limited = filesMax ? ["sh", "-c", `ulimit -n ${filesMax} && exec "$@"`, "sh"] : [];
    const argv = [...limited, ...program, "-c", this.configDir, "-l", level];
    const name = `${this.id}: ${software} ${role}`;
    this.daemons.push(new Daemon(name, argv, join(this.root, `${role}.log`), this.#options.env));
  }

  /** Like `until`, but gives up as soon as a daemon of this host ends. */
  protected async untilStarted(what: string, condition: () => unknown): Promise<void> {
    const check = (): unknown => {
      const ended = this.daemons.find((daemon) => !daemon.running);
      if (ended) throw new Error(`A daemon ended during the wait for ${this.id} ${what}\n${ended.logTail()}`);
      return condition();
    };
    await until(`${this.id} ${what}`, check, 120_000);
  }

  protected untilBrineLogs(message: string): Promise<void> {
    return this.untilStarted(`to log "${message}"`, () => this.log().includes(`"msg":"${message}"`));
  }

  private async startDaemons(software: Software, awaitSignIn: boolean): Promise<void> {
    if (this.daemons.some((daemon) => daemon.running)) throw new Error(`${this.id} is already running`);
    await this.stop();
    if (software !== "brine") await installSalt(software);
    this.software = software;
    this.daemons = [];
    await this.startRole(awaitSignIn);
  }
}
