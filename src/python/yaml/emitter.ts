/** YAML as Salt writes it. The `yaml` package indents, folds and quotes in other ways, which scripts would notice. */

import { Binary, isNumeric, OrderedDict, sortedEntries, type Value } from "../value.ts";
import { Page } from "./page.ts";
import { fitsAsKey, type ScalarValue, writeScalar } from "./scalars.ts";

const isScalar = (value: Value): value is ScalarValue => !Array.isArray(value) && !(value instanceof Map);

/** Keys that Python cannot compare stay in their order. */
function entriesOf(map: Map<Value, Value>): [Value, Value][] {
  const comparable = map.keys().every(isNumeric) || map.keys().every((key) => typeof key === "string");
  return comparable && !(map instanceof OrderedDict) ? sortedEntries(map) : [...map];
}

/** Each method takes the indent of the collection that holds the value, which the root does not have. */
class Emitter {
  readonly page = new Page();

  constructor(
    private readonly step: number,
    private readonly flowStyle: boolean | null,
  ) {}

  block(value: Value, outer: number | undefined, isMapValue = false): void {
    const { page } = this;
    const indent = outer === undefined ? 0 : outer + this.step;
    if (isScalar(value) || this.isBracketed(value)) {
      this.flow(value, outer, false);
    } else if (Array.isArray(value)) {
      // A list stands flush with its key.
      const column = isMapValue ? indent - this.step : indent;
      for (const item of value) {
        page.indentTo(column);
        page.mark("-");
        this.block(item, column);
      }
    } else {
      for (const [key, item] of entriesOf(value)) this.blockEntry(key, item, indent);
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

  private isBracketed(collection: Value[] | Map<Value, Value>): boolean {
    const items = collection.values();
    if (this.flowStyle !== null) return this.flowStyle || items.next().done === true;
    return items.every((item) => isScalar(item) && !(item instanceof Binary));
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

/** `flow` is PyYAML's `default_flow_style`: with null, only collections of scalars are written in brackets. */
export function yamlOf(value: Value, flow: boolean | null, indent = 2): string {
  const emitter = new Emitter(indent > 1 && indent < 10 ? indent : 2, flow);
  emitter.block(value, undefined);
  return emitter.page.text;
}
