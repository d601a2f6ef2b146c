/**
 * Finds loops whose events bear no trace of their cause, such as a minion that is restarted whenever it starts.
 * By its rate such a loop looks like a steady sender, so it is found by trial: once an event has followed its own
 * reaction many times, the next is held back for a while. A steady sender goes on, and its events are all let through.
 * A loop falls silent, and starts again when the event is let go. After three such trials it is cut.
 */
import type { Cancel, Clock } from "../../io/io.ts";

/** An event that comes later than this after the last is not taken for its echo. */
const ECHO_MS_MAX = 30_000;
/** A sender that has passed a trial is left alone for this many times as long. */
const TRUST = 10;
const SILENCE_MS_MIN = 500;
const SILENCES_TO_CUT = 3;
const SENDERS_MAX = 10_000;

interface Sender<Item> {
  heardAt: number;
  /** When it was last reacted to, and whether that was since it was last heard. */
  actedAt: number;
  answered: boolean;
  /** When it was first reacted to after its last trial. Undefined until then. */
  resumedAt?: number | undefined;
  echoes: number;
  trialAt: number;
  /** The longest wait between two of its events. */
  gapMs: number;
  silences: number;
  trial?: { held: Item[]; since: number; silenceMs: number; cancel: Cancel } | undefined;
}

export class Echoes<Item> {
  private readonly senders = new Map<string, Sender<Item>>();

  constructor(
    private readonly clock: Clock,
    private readonly firstTrialAt: number,
    private readonly verdicts: { pass(item: Item): void; cut(items: Item[]): void },
  ) {}

  acted(key: string): void {
    const now = this.clock.steady();
    const fresh = { heardAt: now, actedAt: now, answered: true, echoes: 0, gapMs: 0, silences: 0 };
    const sender = this.senders.getOrInsert(key, { ...fresh, trialAt: this.firstTrialAt });
    Object.assign(sender, { actedAt: now, answered: true, resumedAt: sender.resumedAt ?? now });
    if (this.senders.size <= SENDERS_MAX) return;
    const idle = this.senders.entries().find(([, { trial }]) => !trial);
    if (idle) this.senders.delete(idle[0]);
  }

  offer(key: string, item: Item): void {
    const now = this.clock.steady();
    const sender = this.senders.get(key);
    if (sender?.trial) this.hold(sender, item);
    else if (sender && this.isSuspect(sender, now)) {
      const silenceMs = Math.max(SILENCE_MS_MIN, 2 * sender.gapMs);
      sender.trial = { held: [], since: now, silenceMs, cancel() {} };
      this.hold(sender, item);
    } else this.verdicts.pass(item);
  }

  /** Ends every trial in the sender's favour. */
  releaseAll(): void {
    for (const sender of this.senders.values()) this.release(sender);
  }

  private isSuspect(sender: Sender<Item>, now: number): boolean {
    const { answered, actedAt, heardAt, resumedAt = actedAt } = sender;
    Object.assign(sender, { heardAt: now, answered: false });
    if (now - actedAt > ECHO_MS_MAX) Object.assign(sender, { echoes: 0, gapMs: 0, silences: 0 });
    else if (answered) {
      // After a trial, an echo is as prompt as ever. A sender that has only slowed down is not.
      if (sender.silences > 0 && now - resumedAt > Math.max(SILENCE_MS_MIN, 2 * sender.gapMs)) this.acquit(sender);
      sender.gapMs = Math.max(sender.gapMs, sender.silences > 0 ? now - resumedAt : now - heardAt);
      return ++sender.echoes >= sender.trialAt;
    }
    return false;
  }

  private hold(sender: Sender<Item>, item: Item): void {
    const { trial } = sender;
    if (!trial) return;
    const now = this.clock.steady();
    trial.cancel();
    trial.held.push(item);
    sender.heardAt = now;
    // Each trial is longer, so that a steady sender cannot fit its pauses to all of them.
    const silenceMs = trial.silenceMs * 2 ** sender.silences;
    if (now - Math.max(trial.since, sender.actedAt) > trial.silenceMs) {
      this.acquit(sender);
      this.release(sender);
    } else trial.cancel = this.clock.after(silenceMs, () => this.fellSilent(sender));
  }

  private fellSilent(sender: Sender<Item>): void {
    // The rule was still working off earlier events, and those reactions had no echo.
    if (sender.actedAt > sender.heardAt) this.acquit(sender);
    else sender.silences++;
    if (sender.silences < SILENCES_TO_CUT) {
      this.release(sender);
      return;
    }
    this.verdicts.cut(sender.trial?.held ?? []);
    Object.assign(sender, { trial: undefined, answered: false, echoes: 0, silences: 0 });
  }

  private acquit(sender: Sender<Item>): void {
    Object.assign(sender, { echoes: 0, silences: 0, gapMs: 0, trialAt: sender.trialAt * TRUST });
  }

  private release(sender: Sender<Item>): void {
    const { trial } = sender;
    Object.assign(sender, { trial: undefined, resumedAt: undefined });
    trial?.cancel();
    for (const item of trial?.held ?? []) this.verdicts.pass(item);
  }
}
