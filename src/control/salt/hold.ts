/**
 * Salt 3008's client gives a lower minion up after its timers, since it asks only ids whose keys this master holds. So it
 * is made to wait for a relay too, which says that the job is running until it is over.
 */
import type { Audience, Bus } from "../../flow/bus.ts";
import { announcement, answer, dismissal, NOT_RUN, stillRunning } from "../../jobs/stock-top/remarks.ts";
import { both, whisper } from "./whisper.ts";

/** The text outputter prints nothing for it. */
const UNSEEN = { return: "", out: "txt" };

export class Hold {
  /** The jid of the client's latest question to the relay. */
  private question: string | undefined;

  constructor(
    private readonly bus: Bus,
    private readonly jid: string,
    readonly relay: string,
    private audience: Audience,
  ) {}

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
    const isPlain: Audience = ({ command }) => command === "plain";
    whisper(this.bus, both(this.audience, isPlain), answer(this.jid, this.relay, UNSEEN));
    this.audience = both(this.audience, (reader) => !isPlain(reader));
  }

  /** A client that has asked logs an error, and keeps its results exact. Any other gets an entry for the relay. */
  release(): void {
    const { question, jid, relay } = this;
    whisper(this.bus, this.audience, question ? dismissal(question, relay) : answer(jid, relay, NOT_RUN));
  }
}
