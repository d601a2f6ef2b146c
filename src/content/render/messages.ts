/** What passes between the event loop and the rendering thread. */

import { messageOf } from "../../observe/message.ts";
import { LimitExceeded, RenderFailure, TemplateError, Unsupported } from "../jinja/failures.ts";
import type { SiteSalt } from "../jinja/releases.ts";
import type { Logged } from "./functions/log.ts";
import type { RenderSettings } from "./settings.ts";

export interface Request {
  /** Tells apart the users of one task. */
  lane: number;
  args: unknown;
  /** With the first request of each lane. */
  opening?: {
    task: string;
    setup: unknown;
    settings: RenderSettings;
    seconds: number;
    salt: SiteSalt;
    logLevel: string | undefined;
  };
}

const FAILURES = { LimitExceeded, Unsupported, TemplateError };

interface Failure {
  kind?: keyof typeof FAILURES | undefined;
  problem: string;
  file?: string | undefined;
  line?: number | undefined;
}

export type Reply = { ms: number; logged?: Logged | undefined } & ({ result: unknown } | { failure: Failure });

export function failureOf(error: unknown): Failure {
  if (!(error instanceof RenderFailure)) return { problem: messageOf(error) };
  const kinds = Object.keys(FAILURES) as (keyof typeof FAILURES)[];
  const { problem, file, line } = error;
  return { kind: kinds.find((kind) => error instanceof FAILURES[kind]), problem, file, line };
}

export const errorOf = ({ kind, problem, file, line }: Failure): Error =>
  kind ? new FAILURES[kind](problem, file, line) : new Error(problem);
