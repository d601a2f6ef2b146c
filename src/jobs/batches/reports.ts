/** A batch as Salt 3008 describes one, in its runners' results and its events. */
import type { Bus } from "../../flow/bus.ts";
import { Fields } from "../../wire/fields.ts";
import { NIL, packMap } from "../../wire/msgpack.ts";
import type { BatchRecord, Standing, Step } from "./shapes.ts";
import type { Window } from "./window.ts";

const JOB_FIELDS = ["fun", "tgt", "tgt_type", "user"];

/** A packed map of what names the batch, and `details`. */
export function about({ jid, load }: BatchRecord, details: Record<string, unknown>): Buffer {
  const job = new Fields(load, "a job");
  return packMap({ jid, ...details }, Object.fromEntries(JOB_FIELDS.map((key) => [key, job.raw(key) ?? NIL])));
}

export function statusOf(record: BatchRecord, standing: Standing, nowMs: number, listed?: Window): Buffer {
  return about(record, {
    ...standing,
    batch_size: record.policy.size,
    halted: standing.halted_reason !== null,
    driver: "master",
    created: record.created,
    age_seconds: Math.max(0, nowMs / 1000 - standing.last_progress),
    ...(listed && { members: membersOf(listed) }),
  });
}

function membersOf({ completed, active, pending, failed }: Window): Record<string, string[]> {
  const groups = Object.entries({ completed, active, pending, failed });
  return Object.fromEntries(groups.map(([name, group]) => [name, [...group.keys()].sort()]));
}

export function announceStart(bus: Bus, record: BatchRecord, total_minions: number): void {
  const { jid, policy, created } = record;
  bus.fire(
    `salt/batch/${jid}/new`,
    about(record, { total_minions, batch_size: policy.size, driver: "master", created }),
  );
}

export function announceStep(bus: Bus, record: BatchRecord, window: Window, step: Step): void {
  if (!bus.isHeard) return;
  const fire = (what: string, details: Record<string, unknown>): void =>
    bus.fire(`salt/batch/${record.jid}/${what}`, about(record, details));
  const { halted_reason: reason, ...counts } = window.standing;
  const { completed, failed, total } = counts;
  const outcome = { completed, failed, duration: counts.last_progress - record.created };

  if (step.slice || step.returned) fire("progress", { ...counts, iter: null, in_doubt: window.inDoubt.size });
  if (step.halted !== undefined) {
    const abandoned = { abandoned_active: [...window.active].sort(), abandoned_pending: [...window.pending] };
    fire("halted", { reason, ...outcome, ...abandoned });
  }
  if (step.ended && reason === null) fire("complete", { ...outcome, total_minions: total });
}
