/** Salt's default output. Like Salt's, it shows nothing for binary data and dates; JSON shows both. */
import type { Color, Paint } from "./colors.ts";
import { printable } from "./printable.ts";
import { byCodePoint, splitLines } from "./python.ts";
import { Opaque, spell, type Value } from "./value.ts";

const BULLET = "- ";

const isNumeric = (key: Value): key is boolean | bigint | number =>
  typeof key === "boolean" || typeof key === "bigint" || typeof key === "number";

/** Keys sort as numbers if all are numbers, and otherwise as text. */
function sortedEntries(map: Map<Value, Value>): [label: string, value: Value][] {
  const keys = [...map.keys()];
  const labelled = (key: Value): [string, Value] => [spell(key), map.get(key) ?? null];
  if (keys.every(isNumeric))
    return keys.sort((left, right) => Number(left > right) - Number(left < right)).map(labelled);
  return keys.map(labelled).sort(([left], [right]) => byCodePoint(left, right));
}

export function renderNested(root: Value, paint: Paint, failed: boolean): string {
  const lines: string[] = [];
  const listColor = failed ? "red" : "green";
  const mapColor = failed ? "red" : "cyan";

  function add(indent: number, color: Color, text: string, suffix = ""): void {
    lines.push(" ".repeat(indent) + paint(color, printable(text)) + suffix);
  }

  function show(value: Value, indent: number, bullet: string): void {
    if (typeof value === "string") {
      // Salt shows the escape character as a question mark.
      for (const [index, line] of splitLines(value.replaceAll("\x1b", "?")).entries()) {
        add(indent, "green", (index === 0 ? bullet : " ".repeat(bullet.length)) + line);
      }
    } else if (Array.isArray(value)) {
      for (const item of value) {
        const nests = Array.isArray(item) || item instanceof Map;
        if (nests) add(indent, listColor, "|_");
        show(item, nests ? indent + 2 : indent, BULLET);
      }
    } else if (value instanceof Map) {
      if (indent > 0) add(indent, mapColor, "----------");
      for (const [label, item] of sortedEntries(value)) {
        add(indent, mapColor, label, ":");
        show(item, indent + 4, "");
      }
    } else if (!(value instanceof Opaque)) {
      add(indent, "boldYellow", bullet + spell(value));
    }
  }

  show(root, 0, "");
  return lines.join("\n").trimEnd();
}
