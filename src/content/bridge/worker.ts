/**
 * One Python process. A frame is a 4-byte length and that many bytes. A request is the task's name, a newline and its
 * packed arguments. A reply is 0 and the packed result, or 1 and a packed `[type, text]`.
 * The first request is the config, and has no reply. See salt/bridge/channel.py.
 */
import { constants } from "node:os";
import { z } from "zod";
import type { Child, ChildEvents, Clock } from "../../io/io.ts";
import { within } from "../../io/timing.ts";
import { Inbox } from "../../wire/inbox.ts";
import { unpack } from "../../wire/msgpack.ts";
import { BridgeError, TaskError } from "./errors.ts";

const LENGTH_BYTES = 4;
const GRACE_MS = 2000;
/** A process that waits on a dead disk cannot be killed. */
const END_MS_MAX = 10_000;
const LAST_WORDS_BYTES = 500;

const Failure = z.tuple([z.string(), z.string()]);

/** The result in a reply. Throws what the task raised. */
export function resultOf(reply: Buffer): Buffer {
  if (reply[0] === 0) return reply.subarray(1);
  throw new TaskError(...Failure.parse(unpack(reply.subarray(1))));
}

export class Worker {
  /** Resolves with the cause, once the process is gone. */
  readonly ended: Promise<BridgeError>;
  readonly child: Child;
  readonly inbox = new Inbox();
  /** False from the moment that it is told to end. */
  alive = true;
  /** Whether it ended by its own choice, as one that cannot load Salt does. */
  gaveUp = false;
  calls = 0;
  private cause: BridgeError | undefined;
  private waiting: PromiseWithResolvers<Buffer> | undefined;
  private lastWords = "";

  constructor(
    private readonly clock: Clock,
    private readonly replyBytesMax: number,
    log: (chunk: Buffer) => void,
    start: (events: ChildEvents) => Child,
  ) {
    this.child = start({
      data: (chunk) => this.receive(chunk),
      errors: (chunk) => {
        this.lastWords = (this.lastWords + chunk.subarray(-LAST_WORDS_BYTES)).slice(-LAST_WORDS_BYTES);
        log(chunk);
      },
    });
    this.ended = this.child.exited.then((status) => {
      this.alive = false;
      this.gaveUp = status > 0;
      this.cause ??= new BridgeError(`Salt's worker ${this.describe(status)}`);
      this.waiting?.reject(this.cause);
      return this.cause;
    });
  }

  tell(name: string, body: Buffer): void {
    const frame = Buffer.concat([Buffer.alloc(LENGTH_BYTES), Buffer.from(`${name}\n`), body]);
    frame.writeUInt32BE(frame.length - LENGTH_BYTES);
    this.child.send(frame);
  }

  /** Resolves with the reply, whether the task returned or raised. One call at a time. */
  async call(task: string, args: Buffer, timeoutMs?: number): Promise<Buffer> {
    const reply = this.reply();
    this.calls++;
    this.tell(task, args);
    if (timeoutMs === undefined) return await reply;
    const hung = (): void => this.kill(new BridgeError(`Salt did not finish ${task} within ${timeoutMs / 1000} s`));
    return await reply.finally(this.clock.after(timeoutMs, hung));
  }

  reply(): Promise<Buffer> {
    if (this.cause) return Promise.reject(this.cause);
    this.waiting = Promise.withResolvers();
    return this.waiting.promise;
  }

  receive(chunk: Buffer): void {
    const { inbox, waiting } = this;
    if (!this.alive) return;
    inbox.push(chunk);
    if (inbox.bytes.length < LENGTH_BYTES) return;
    const length = inbox.bytes.readUInt32BE();
    inbox.awaited = LENGTH_BYTES + length;
    if (!waiting || length === 0 || length > this.replyBytesMax || inbox.bytes.length > inbox.awaited) {
      this.kill(new BridgeError("Salt's worker sent what is no reply"));
    } else if (inbox.bytes.length === inbox.awaited) {
      this.waiting = undefined;
      waiting.resolve(inbox.take(LENGTH_BYTES, inbox.awaited));
    }
  }

  /** Lets it clean up, for a moment. A call that is under way fails with `cause`. */
  async end(cause = new BridgeError("Salt's worker was ended")): Promise<void> {
    this.stop(cause, "SIGTERM");
    const cancel = this.clock.after(GRACE_MS, () => this.kill(cause));
    await within(this.clock, END_MS_MAX, "end", this.ended).then(cancel, cancel);
  }

  private kill(cause: BridgeError): void {
    this.stop(cause, "SIGKILL");
    this.waiting?.reject(this.cause);
  }

  private stop(cause: BridgeError, signal: "SIGTERM" | "SIGKILL"): void {
    this.alive = false;
    this.cause ??= cause;
    this.child.signal(signal);
  }

  private describe(status: number): string {
    if (status < 0) {
      const [name = `signal ${-status}`] = Object.entries(constants.signals).find(([, each]) => each === -status) ?? [];
      return `was killed by ${name}`;
    }
    const line = this.lastWords.trim().split("\n").at(-1);
    // A line of Salt's log is not why it ended.
    return `ended with status ${status}${line && !line.endsWith("}") ? `: ${line}` : ""}`;
  }
}
