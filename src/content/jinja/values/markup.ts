import { equals } from "../../../python/equality.ts";
import { lengthOf, repr } from "../../../python/repr.ts";
import type { Value } from "../../../python/value.ts";
import { HostObject } from "../objects.ts";

const ENTITIES: Record<string, string> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", "'": "&#39;", '"': "&#34;" };

export const escapeHtml = (text: string): string => text.replace(/[&<>'"]/g, (special) => ENTITIES[special] as string);

/** Text that is marked safe for HTML, as `|yaml` and `|json` give. Salt escapes no output, but `+` on this does. */
export class Markup extends HostObject {
  constructor(readonly text: string) {
    super("text marked as safe");
  }

  override get weight(): number {
    return this.text.length;
  }

  override iterate(): Iterable<Value> {
    return this.text;
  }

  override size(): number {
    return lengthOf(this.text);
  }

  override is(kind: string): boolean {
    return kind === "sequence" || kind === "iterable";
  }

  override spelled(): string {
    return `Markup(${repr(this.text)})`;
  }

  override printed(): string {
    return this.text;
  }

  override isTruthy(): boolean {
    return this.text !== "";
  }

  override equals(other: Value): boolean {
    return equals(this.text, other);
  }
}

export const unmarked = (value: Value): Value => (value instanceof Markup ? value.text : value);

/** `text` is marked if `original` was. */
export const markedLike = (original: Value, text: string): Value =>
  original instanceof Markup ? new Markup(text) : text;
