import type { JobSource } from "../../jobs/job-source.ts";
import { Wait } from "../../jobs/wait.ts";
import { Fields } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import type { Canvass } from "./procedures.ts";
import type { RunnerClient } from "./runner.ts";

export interface Question {
  tgt?: string | string[];
  tgt_type?: string;
  timeout?: number | undefined;
  gather_job_timeout?: number | undefined;
}

export interface Canvassed {
  returns: Map<string, Fields>;
  absent: string[];
}

/** Runs one function on the minions of the whole tree, and waits for its end. */
export async function canvass(client: RunnerClient, calls: Canvass, question: Question = {}): Promise<Canvassed> {
  const { tgt = "*", tgt_type = "glob" } = question;
  const timeout = question.timeout || client.timers.timeout;
  const gather_job_timeout = question.gather_job_timeout || client.timers.gather_job_timeout;
  const target = pack({ tgt, tgt_type });
  const { jid, unannounced } = await client.call(calls.start, { target, timeout, gather_job_timeout });
  const returns = new Map<string, Fields>();
  if (jid === null) return { returns, absent: [] };

  const source: JobSource = {
    async follow(jid, cursor, wait_ms) {
      const { progress, warming } = await client.call(calls.follow, { jid, cursor, wait_ms });
      // Its minions and relays may be on their way back.
      if (warming) wait.prolong((timeout + gather_job_timeout) * 1000);
      return progress;
    },
    explain: (query) => client.call(calls.explain, query),
  };
  const wait = new Wait(client.clock, { ...client.timers, timeout, gather_job_timeout }, source, jid);
  while (!wait.done) {
    for (const { minion, body } of (await wait.next()).returns) returns.set(minion, new Fields(body, "a return"));
  }
  const { absent, unreachable } = wait.tally;
  for (const relay of unreachable.keys()) client.warn(`the relay ${relay} is unreachable, and may have more minions`);
  return { returns, absent: [...new Set([...absent.keys(), ...unannounced])].filter((id) => !returns.has(id)) };
}
