/** YAML as Salt writes it. The `yaml` package indents, folds and quotes in other ways, which scripts would notice. */

import { isNumeric, sortedEntries, type Value } from "../../../python/value.ts";
import type { Outputter } from "../style.ts";
import { Page } from "./page.ts";
import { fitsAsKey, type ScalarValue, writeScalar } from "./scalars.ts";

const isScalar = (value: Value): value is ScalarValue => !Array.isArray(value) && !(value instanceof Map);

/** Keys that Python cannot compare stay in their order. */
function entriesOf(map: Map<Value, Value>): [Value, Value][] {
  const comparable = map.keys().every(isNumeric) || map.keys().every((key) => typeof key === "string");
  return comparable ? sortedEntries(map) : [...map];
}

/** Each method takes the indent of the collection that holds the value, which the root does not have. */
class Emitter {
  readonly page = new Page();

  constructor(private readonly step: number) {}

  block(value: Value, outer: number | undefined, isMapValue = false): void {
    const { page } = this;
    const indent = outer === undefined ? 0 : outer + this.step;
    if (Array.isArray(value) && value.length > 0) {
      // A list stands flush with its key.
      const column = isMapValue ? indent - this.step : indent;
      for (const item of value) {
        page.indentTo(column);
        page.mark("-");
        this.block(item, column);
      }
    } else if (value instanceof Map && value.size > 0) {
      for (const [key, item] of entriesOf(value)) this.blockEntry(key, item, indent);
    } else {
      this.flow(value, outer, false);
    }
  }

  flow(value: Value, outer: number | undefined, inFlow: boolean): void {
    const { page } = this;
    const indent = (outer ?? 0) + this.step;
    if (isScalar(value)) {
      writeScalar(page, value, { indent, inFlow, isKey: false });
      return;
    }
    const entries = Array.isArray(value) ? value.map((item) => [undefined, item] as const) : entriesOf(value);
    page.open(Array.isArray(value) ? "[" : "{");
    for (const [index, [key, item]] of entries.entries()) {
      if (index > 0) page.append(",");
      if (page.overfull) page.indentTo(indent);
      if (key !== undefined && !this.simpleKey(key, true)) {
        page.word("?");
        this.flow(key, indent, true);
        if (page.overfull) page.indentTo(indent);
        page.word(":");
      }
      this.flow(item, indent, true);
    }
    page.append(Array.isArray(value) ? "]" : "}");
  }

  private blockEntry(key: Value, item: Value, indent: number): void {
    const { page } = this;
    page.indentTo(indent);
    const simple = this.simpleKey(key, false);
    if (!simple) {
      page.mark("?");
      this.block(key, indent);
      page.indentTo(indent);
      page.mark(":");
    }
    this.block(item, indent, simple);
  }

  /** Writes the key and its colon, unless it is one that needs a `?`. */
  private simpleKey(key: Value, inFlow: boolean): boolean {
    if (!isScalar(key) || !fitsAsKey(key)) return false;
    writeScalar(this.page, key, { indent: 0, inFlow, isKey: true });
    this.page.append(":");
    return true;
  }
}

export const renderYaml: Outputter = (value, { output_indent: indent = 2 }) => {
  const emitter = new Emitter(indent > 1 && indent < 10 ? indent : 2);
  if (indent < 0) emitter.flow(value, undefined, false);
  else emitter.block(value, undefined);
  return emitter.page.text;
};
