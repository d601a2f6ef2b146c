/** Masters in one process, with the real map, questions and links. Their keys, presence and stores are the test's. */
import { afterEach } from "bun:test";
import { fingerOf } from "../../../src/fleet/finger.ts";
import type { Whereabouts } from "../../../src/fleet/presence/presence.ts";
import { Questions } from "../../../src/fleet/tree/questions.ts";
import { Subtree, type SubtreeParts } from "../../../src/fleet/tree/subtree.ts";
import { Connection } from "../../../src/flow/connection.ts";
import { type Context, closeContext, openContext } from "../../../src/flow/context.ts";
import { system } from "../../../src/io/system.ts";
import { newCiphers } from "../../../src/link/brine/frame-cipher.ts";
import { greeting } from "../../../src/link/brine/greeting.ts";
import { Link } from "../../../src/link/brine/link.ts";
import type { Membership } from "../../../src/link/down/brine-peers.ts";
import { Cipher, KEY_BYTES } from "../../../src/wire/cipher.ts";
import { RecordedLog } from "../../observe/recorded-log.ts";
import { scratchFolder } from "../../support/scratch.ts";
import { until } from "../../support/until.ts";

const SESSION = new Cipher(Buffer.alloc(KEY_BYTES).toString("base64"));
const NEVER_SEEN: Whereabouts = { state: "down", since: undefined, cause: undefined };
const running: Context[] = [];

async function stop(context: Context): Promise<void> {
  await context.life.end();
  closeContext(context);
}

export const stopMastersAfterEach = (): void => afterEach(() => Promise.all(running.splice(0).map(stop)));

export const pemOf = (key: string): string => `BEGIN\n${key}\nEND`;

export class TestMaster {
  readonly pkiDir = scratchFolder();
  readonly log = new RecordedLog();
  readonly records = new Map<string, Buffer>();
  readonly written: string[] = [];
  speaksFor = (_relay: string, id: string): boolean => !this.fingers.has(id);
  daysLater = 0;
  /** Is called after each write to the store, where a crash could come. */
  stored = (): void => {};
  context!: Context;
  subtree!: Subtree;
  questions!: Questions;
  private readonly fingers = new Map<string, string | undefined>();
  private readonly relays = new Map<string, string>();
  private readonly presence = new Map<string, Whereabouts>();
  private watchers: ((id: string) => void)[] = [];

  constructor(
    readonly id: string,
    private readonly memory = 64e6,
  ) {}

  async start(): Promise<this> {
    const { fingers, relays, presence, records } = this;
    const clock = { ...system.clock, now: () => Date.now() + this.daysLater * 86_400_000 };
    this.context = openContext({ ...system, clock }, this.log, { memory: this.memory, stall_seconds: 600 });
    running.push(this.context);
    this.watchers = [];
    const watch = (changed: (id: string) => void) => this.watchers.push(changed);
    const whereabouts = (id: string) => presence.get(id) ?? NEVER_SEEN;
    const parts = {
      relayId: this.id,
      keys: {
        watch,
        ids: () => fingers.keys(),
        has: (id: string) => fingers.has(id),
        fingerOf: (id: string) => fingers.get(id),
        readAll() {},
      },
      relays: {
        watch() {},
        has: (id: string) => relays.has(id),
        isMinion: (id: string) => !relays.has(id),
        accepted: (software: string) => [...relays.keys()].filter((id) => relays.get(id) === software),
        speaksFor: (relay: string, id: string) => this.speaksFor(relay, id),
      },
      presence: { watch() {}, ofMinion: whereabouts, ofRelay: whereabouts },
      store: {
        putRecords: async (_kind: string, puts: [string, Buffer | null][]) => {
          for (const [name, value] of puts) {
            this.written.push(name);
            if (value) records.set(name, value);
            else records.delete(name);
          }
          this.stored();
        },
        removeRecords: async () => records.clear(),
        recordsAfter: async (_kind: string, after: string) => (after ? [] : [...records]),
      },
    };
    this.questions = new Questions(this.context, this.id);
    this.subtree = await Subtree.open(this.context, { pki_dir: this.pkiDir }, parts as unknown as SubtreeParts);
    return this;
  }

  async restart(): Promise<void> {
    await Promise.all(running.splice(running.indexOf(this.context), 1).map(stop));
    await this.start();
  }

  accept(id: string, key = id): void {
    this.fingers.set(id, fingerOf(pemOf(key)));
    this.sees(id, "up");
  }

  /** As after a restart, until the key has been read again. */
  unread(id: string): void {
    this.fingers.set(id, undefined);
  }

  acceptRelay(id: string, software: "brine" | "stock" = "brine"): void {
    this.relays.set(id, software);
    this.accept(id);
  }

  remove(id: string): void {
    for (const each of [this.fingers, this.relays, this.presence]) each.delete(id);
    for (const changed of this.watchers) changed(id);
  }

  sees(id: string, state: Whereabouts["state"], since = 1000): void {
    this.presence.set(id, { state, since, cause: state === "down" ? "it left" : undefined });
    for (const changed of this.watchers) changed(id);
  }

  get lower() {
    return [...this.subtree.branches().values()].flat();
  }

  at(place: string) {
    return this.lower.find(({ path }) => path.join("/") === place);
  }

  /** The minions below, each behind its path. */
  get mapped(): string[] {
    return this.lower.flatMap((relay) => Array.from(relay.ids(), (id) => [...relay.path, id].join("/"))).sort();
  }

  untilCurrent(place: string) {
    return until(`${place} to be current`, () => this.at(place)?.current);
  }

  untilMapped(...names: string[]) {
    return until(`${this.id} to map ${names}`, () => Bun.deepEquals(this.mapped, names.sort()));
  }
}

export const master = (id: string, memory?: number): Promise<TestMaster> => new TestMaster(id, memory).start();

/** One direction of a link. */
class Wire {
  /** It stops once it has carried this much. */
  bytesMax = Number.POSITIVE_INFINITY;
  bytes = 0;
  to: Connection | undefined;
  private readonly waiting: Buffer[] = [];

  write(bytes: Uint8Array): number {
    this.waiting.push(Buffer.from(bytes));
    setImmediate(() => this.carry());
    return bytes.length;
  }

  hold(afterBytes = 0): void {
    this.bytesMax = this.bytes + afterBytes;
  }

  release(): void {
    this.bytesMax = Number.POSITIVE_INFINITY;
    this.carry();
  }

  private carry(): void {
    while (this.waiting.length > 0 && this.bytes < this.bytesMax) {
      const chunk = this.waiting.shift() as Buffer;
      this.bytes += chunk.length;
      this.to?.data(chunk);
    }
  }
}

/** A `silent` relay leaves its end of the link to the test. */
export function connect(lower: TestMaster, upper: TestMaster, { version = 3, silent = false } = {}) {
  const offer = { ...greeting(lower.context, "0".repeat(32), 600), version, relay: true };
  const welcome = { ...greeting(upper.context, "1".repeat(32), 600), last_publish: 0 };
  const wires = { up: new Wire(), down: new Wire() };
  let members: Membership[] = [];
  let parts: (() => void)[] = [];

  function end({ context }: TestMaster, sends: "up" | "down", closed: (reason: string) => void): Link {
    const [wire, receives] = [wires[sends], sends === "up" ? "down" : "up"] as const;
    const close = () => void setImmediate(() => wire.to?.closed());
    const pipe = { remote: "peer", write: wire.write.bind(wire), pause() {}, resume() {}, close, peerPid() {} };
    const connection = new Connection(pipe as never, context.links);
    context.links.adopt(connection);
    wires[receives].to = connection;
    const ciphers = newCiphers(SESSION, offer, welcome, sends);
    const events = { message() {}, acknowledged() {}, closed };
    return new Link(context, connection, { offer, welcome, sends, ciphers }, events);
  }
  const below = end(lower, "up", () => {
    for (const left of parts) left();
  });
  const above = end(upper, "down", (reason) => {
    upper.sees(lower.id, "down", 2000);
    for (const member of members) member.left(reason);
  });

  below.resume(0);
  wires.up.release();
  upper.acceptRelay(lower.id);
  const peer = { id: lower.id, store: offer.store, relay: true, version, link: above };
  members = [upper.subtree.joined(peer), upper.questions.joined(peer)];
  if (below.hasTreeLanes && !silent) parts = [lower.subtree, lower.questions].map((part) => part.joinedMaster(below));
  return { ...wires, below, above, cut: () => above.connection.close("it was cut") };
}

/** A top, with `upper` below it and `lower` below that. */
export async function threeLevels() {
  const [top, upper, lower] = await Promise.all([master("top"), master("upper"), master("lower")]);
  const links = { high: connect(upper, top), low: connect(lower, upper) };
  await top.untilCurrent("upper/lower");
  return { top, upper, lower, ...links };
}
