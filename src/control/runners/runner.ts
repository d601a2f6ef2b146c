/** A runner reaches its master only through a `RunnerClient`, so it can run in a command or inside the master. */
import type { z } from "zod";
import type { Clock } from "../../io/io.ts";
import type { Timers } from "../../jobs/wait.ts";
import type { SaltEvent } from "../../wire/events.ts";
import type { Calling } from "../call.ts";

export interface RunnerClient extends Calling {
  readonly clock: Clock;
  readonly timers: Timers;
  status(): Promise<Record<string, unknown>>;
  /** Says, beside the result, what is missing from it. */
  warn(text: string): void;
  /** Hands over the master's events from now on, until `take` says that it has had enough. */
  listen(take: (event: SaltEvent) => "more" | "enough"): Promise<void>;
  /** Passes an event on to the caller at once. */
  show(event: SaltEvent, pretty: boolean): void;
}

export interface RunnerResult {
  /** Packed. Absent if there is nothing to print. */
  value?: Buffer;
  /** The outputter that suits it. */
  out?: string | undefined;
  /** Whether the command should exit with 1. */
  failed?: boolean;
}

/** In the order of Salt's signature. The kinds of `config/values.ts` fit; one without a default is required. */
export type Parameters = Record<string, z.ZodType>;

export interface Runner<Shape extends Parameters = Parameters> {
  name: string;
  description: string;
  parameters: Shape;
  run(client: RunnerClient, args: z.output<z.ZodObject<Shape>>): Promise<RunnerResult>;
}

export const runner = <Shape extends Parameters>(declared: Runner<Shape>): Runner => declared as Runner;

/** For the entries of a map. */
export const byName = ([left]: [string, unknown], [right]: [string, unknown]): number => (left < right ? -1 : 1);
