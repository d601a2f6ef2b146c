import { sumOf } from "../figures.ts";
import type { EventFlood, SwarmOptions } from "../swarm/swarm.ts";
import type { Procedures } from "./child.ts";
import { ephemeralPorts, filesMax } from "./limits.ts";
import { SwarmProcess } from "./swarm-process.ts";

/** A subscription, a request connection, and a third while it signs in, which all do at once after a restart. */
const FILES_PER_MINION = 3;
const PORTS_PER_MINION = 2;
const SPARE_FILES = 100;

export type CrowdStatus = ReturnType<Procedures["status"]>;

export interface CrowdOptions {
  /** Added to the children's own, so that the scheduler favours the hosts. The default is 0. */
  niceness?: number;
  /** By default as many as the file limit allows. */
  minionsPerProcess?: number;
}

interface Part {
  child: SwarmProcess;
  slot: number;
  master: string;
  minions: number;
}

/** Swarms in child processes, for more minions than one process has files, or to keep their work off this one. */
export class Crowd {
  /** Of every minion that has started. */
  readonly ids: string[] = [];
  private readonly children: SwarmProcess[] = [];
  private readonly parts: Part[] = [];
  private slots = 0;

  constructor(private readonly options: CrowdOptions = {}) {}

  get pids(): number[] {
    return this.children.map((child) => child.pid);
  }

  /**
   * Like `Swarm.start`, and gives the new ids. Each call needs a prefix of its own. A swarm too large for one process
   * is started in parts, one after another.
   */
  add(options: SwarmOptions): Promise<string[]> {
    return this.addInParts("start", options);
  }

  /** The same for `Swarm.launch`. */
  launch(options: SwarmOptions): Promise<string[]> {
    return this.addInParts("launch", options);
  }

  /** Where launched minions stand, and what has happened to jobs since the last call. */
  async news(): Promise<ReturnType<Procedures["news"]>> {
    const all = await Promise.all(this.parts.map(({ child, slot }) => child.call("news", slot)));
    return {
      ready: sumOf(all, (each) => each.ready),
      pending: sumOf(all, (each) => each.pending),
      failed: sumOf(all, (each) => each.failed),
      signInFailure: all.find((each) => each.signInFailure)?.signInFailure,
      tallies: all.flatMap((each) => each.tallies),
    };
  }

  /** The swarms' own figures and their ledgers' counts, added up. */
  async status(): Promise<CrowdStatus> {
    const [first, ...rest] = await Promise.all(this.parts.map(({ child, slot }) => child.call("status", slot)));
    if (!first) throw new Error("No swarm has started");
    for (const name of Object.keys(first) as (keyof CrowdStatus)[]) first[name] += sumOf(rest, (each) => each[name]);
    return first;
  }

  /** The minions whose return for this job was acknowledged. */
  async acknowledged(jid: string): Promise<string[]> {
    return (await Promise.all(this.parts.map(({ child, slot }) => child.call("acknowledged", slot, jid)))).flat();
  }

  /** Like `Swarm.flood`, with the events shared out evenly. `n` counts from 0 in each part. */
  async flood(flood: EventFlood): Promise<number> {
    const { parts } = this;
    const floods = parts.map(({ child, slot }, index) => {
      return child.call("flood", slot, { ...flood, count: Math.floor((flood.count + index) / parts.length) });
    });
    return sumOf(await Promise.all(floods), (acknowledged) => acknowledged);
  }

  async release(): Promise<void> {
    await Promise.all(this.parts.map(({ child, slot }) => child.call("release", slot)));
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(this.children.map((child) => child.end()));
  }

  private async addInParts(how: "start" | "launch", options: SwarmOptions): Promise<string[]> {
    const { minions, firstIndex = 0, perSecond, host = "127.0.0.1", port } = options;
    const { minionsPerProcess = Math.floor((filesMax() - SPARE_FILES) / FILES_PER_MINION) } = this.options;
    const master = `${host}:${port}`;
    const ports =
      PORTS_PER_MINION * (minions + sumOf(this.parts, (part) => (part.master === master ? part.minions : 0)));
    if (ports > ephemeralPorts()) {
      throw new Error(`The minions of ${master} would need ${ports} ports, and this machine has ${ephemeralPorts()}`);
    }
    const ids: string[] = [];
    while (ids.length < minions) {
      const size = Math.min(minions - ids.length, minionsPerProcess);
      const child = this.children.find((each) => each.minions + size <= minionsPerProcess) ?? this.spawn();
      const slot = this.slots++;
      child.minions += size;
      const own = { ...options, minions: size, firstIndex: firstIndex + ids.length };
      // Launched parts come in side by side, so they share the pace.
      if (how === "launch" && perSecond) own.perSecond = (perSecond * size) / minions;
      const started = await child.call(how, slot, own);
      this.parts.push({ child, slot, master, minions: size });
      for (const id of started) for (const list of [ids, this.ids]) list.push(id);
    }
    return ids;
  }

  private spawn(): SwarmProcess {
    const child = new SwarmProcess(this.options.niceness ?? 0);
    this.children.push(child);
    return child;
  }
}
