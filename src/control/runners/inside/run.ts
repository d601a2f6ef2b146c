/** A runner or wheel function that runs inside the master. */
import type { Principal } from "../../../jobs/access/principal.ts";
import { pack } from "../../../wire/msgpack.ts";

export type Form = "runner" | "wheel";

export interface RunRequest {
  form: Form;
  fun: string;
  /** Packed as a job's `arg`: keywords are in a map marked `__kwarg__`. Text is not parsed. */
  arg: Buffer;
  caller: Principal;
  /** For its events. */
  user: string;
  jid?: string | undefined;
  /** Stands in for the config's `timeout`. */
  timeout?: number | undefined;
  /** A packed map of further keywords, each of which is passed only if the function names it. */
  ifNamed?: Buffer | undefined;
  /** Whether the result is wanted in the job cache. Salt decides that for its own functions. */
  recorded?: boolean;
  /** Hears of each job that it publishes. */
  published?: ((jid: string) => void) | undefined;
}

export interface Outcome {
  /** Packed. After a failure it is the reason, as in Salt. */
  value: Buffer;
  success: boolean;
  /** What `salt-run` would exit with. */
  retcode: number;
  /** Why it has no result of its own: there is no such function, its arguments do not fit, or it was cut off. */
  error?: string | undefined;
  /** Whether that is a mistake in the request. */
  misused?: boolean | undefined;
  /** What it wrote to standard output. */
  printed?: string | undefined;
}

export interface Run {
  jid: string;
  /** `salt/run/JID` or `salt/wheel/JID`. */
  tag: string;
  /** Resolves once its `ret` event is fired, and never rejects. */
  done: Promise<Outcome>;
  cancel(): void;
}

export const failure = (error: string): Outcome => ({ value: pack(error), success: false, retcode: 1, error });

export const runTag = (form: Form, jid: string): string => `salt/${form === "runner" ? "run" : form}/${jid}`;
