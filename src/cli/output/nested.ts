/** Salt's default output. Like Salt's, it shows nothing for binary data and dates; JSON shows both. */

import { splitLines } from "../../python/spelling.ts";
import { Opaque, sortedEntries, spell, type Value } from "../../python/value.ts";
import type { Color } from "./colors.ts";
import { printable, printableResult } from "./printable.ts";
import type { Style } from "./style.ts";

const BULLET = "- ";

export function renderNested(root: Value, { paint, failed, strip_colors }: Style, margin = 0): string {
  const lines: string[] = [];
  const listColor = failed ? "red" : "green";
  const mapColor = failed ? "red" : "cyan";

  function add(indent: number, color: Color, text: string, suffix = ""): void {
    lines.push(" ".repeat(indent) + paint(color, text) + suffix);
  }

  function show(value: Value, indent: number, bullet: string): void {
    if (typeof value === "string") {
      for (const [index, line] of splitLines(value).entries()) {
        add(indent, "green", (index === 0 ? bullet : " ".repeat(bullet.length)) + printableResult(line, strip_colors));
      }
    } else if (Array.isArray(value)) {
      for (const item of value) {
        const nests = Array.isArray(item) || item instanceof Map;
        if (nests) add(indent, listColor, "|_");
        show(item, nests ? indent + 2 : indent, BULLET);
      }
    } else if (value instanceof Map) {
      if (indent > 0) add(indent, mapColor, "----------");
      for (const [key, item] of sortedEntries(value)) {
        add(indent, mapColor, printable(spell(key)), ":");
        show(item, indent + 4, "");
      }
    } else if (!(value instanceof Opaque)) {
      add(indent, "boldYellow", bullet + spell(value));
    }
  }

  show(root, margin, "");
  return lines.join("\n").trimEnd();
}
