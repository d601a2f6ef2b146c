/** A pillar that failed says so in `_errors`. A minion then refuses to apply states with it. */
import { entriesOf, textOf } from "../../wire/fields.ts";
import { pack } from "../../wire/msgpack.ts";
import { type RenderFailure, TemplateError } from "../jinja/failures.ts";

export const SEE_THE_LOG = "Please see master log for details.";

export const onlyError = (entry: string): Buffer => pack({ _errors: [entry] });

/** The packed list, if there is one. */
export const errorsIn = (pillar: Buffer): Buffer | undefined =>
  entriesOf(pillar, "a pillar").find(([key]) => textOf(key) === "_errors")?.[1];

/** The words of a template's own mistake may hold a secret, so only its place is told. */
export function withoutValues(failure: RenderFailure): string {
  return failure instanceof TemplateError
    ? new TemplateError("an error", failure.file, failure.line).message
    : failure.message;
}

/** Salt ends an error with the rendered lines around the mistake, and those must not be logged. */
export const withoutExcerpt = (error: string): string => error.replace(/\n---\n.*|(?<=\d):\n {4}.*/s, "").trimEnd();

/** `safe` is `pillar_safe_render_error`. */
export function errorEntry(what: string, failure: RenderFailure, safe: boolean): string {
  return safe
    ? `${what} failed. ${SEE_THE_LOG} (${withoutValues(failure)})`
    : `${what} failed, render error:\n${failure.message}`;
}
