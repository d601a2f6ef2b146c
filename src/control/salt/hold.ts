/**
 * Salt 3008's client gives a lower minion up after its timers, since it asks only ids whose keys this master holds. So it
 * is made to wait for a relay too, which says that the job is running until it is over.
 */
import { z } from "zod";
import type { Audience, Bus } from "../../flow/bus.ts";
import { announcement, answer, dismissal, NOT_RUN, stillRunning } from "../../jobs/stock-top/remarks.ts";
import { both, whisper } from "./whisper.ts";

/** The text outputter prints nothing for it. */
const UNSEEN = { return: "", out: "txt" };

const isPlain: Audience = ({ command }) => command === "plain";

export const HoldState = z.object({ relay: z.string(), question: z.string().optional(), plainReleased: z.boolean() });
type HoldState = z.infer<typeof HoldState>;

export class Hold {
  /** The jid of the client's latest question to the relay. */
  private question: string | undefined;
  private plainReleased = false;

  constructor(
    private readonly bus: Bus,
    private readonly jid: string,
    readonly relay: string,
    private readonly held: Audience,
  ) {}

  static resume(bus: Bus, jid: string, held: Audience, { relay, question, plainReleased }: HoldState): Hold {
    return Object.assign(new Hold(bus, jid, relay, held), { question, plainReleased });
  }

  private get audience(): Audience {
    return this.plainReleased ? both(this.held, (reader) => !isPlain(reader)) : this.held;
  }

  get asked(): boolean {
    return this.question !== undefined;
  }

  place(): void {
    whisper(this.bus, this.audience, ...announcement(`salt/job/${this.jid}/expected`, [this.relay]));
  }

  noteQuestion(question: string): void {
    this.question = question;
  }

  sayRunning(): void {
    if (this.question) whisper(this.bus, this.audience, stillRunning(this.question, this.relay, this.jid));
  }

  /** Only a command that leaves the choice of outputter to each return can be let go without a trace. */
  releasePlainCommands(): void {
    whisper(this.bus, both(this.audience, isPlain), answer(this.jid, this.relay, UNSEEN));
    this.plainReleased = true;
  }

  save(): HoldState {
    return { relay: this.relay, question: this.question, plainReleased: this.plainReleased };
  }

  /** A client that has asked logs an error, and keeps its results exact. Any other gets an entry for the relay. */
  release(): void {
    const { question, jid, relay } = this;
    whisper(this.bus, this.audience, question ? dismissal(question, relay) : answer(jid, relay, NOT_RUN));
  }
}
