/**
 * YAML as Salt's loader reads it, which is libyaml's syntax. Whatever it would reject is declined, and so are a few
 * rarities that it accepts. The `yaml` package reads YAML 1.2, whose syntax differs both ways, and is far slower.
 */
import type { Value } from "../../../python/value.ts";
import type { Builder, Key, Mapping, Properties } from "./builder.ts";
import { Cursor } from "./cursor.ts";
import { InlineParser } from "./inline.ts";
import { blockText } from "./texts.ts";

/** What libyaml refuses, the line breaks that only YAML 1.1 has, and a byte-order mark. */
const ODD_CHARACTER = /[^\t\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd\u{10000}-\u{10ffff}]/u;
const NOT_ASCII = /[^\t\n -~]/;

/** Lists and mappings that are laid out by indentation. `indent` is the column of the one around, or -1. */
class BlockParser {
  private readonly inline: InlineParser;
  private readonly builder: Builder;

  constructor(private readonly cursor: Cursor) {
    this.inline = new InlineParser(cursor);
    this.builder = this.inline.builder;
  }

  document(): Value {
    const { cursor } = this;
    cursor.skip("nowhere");
    const isMarked = cursor.isAtEnd && cursor.next === "-";
    if (isMarked) cursor.at += 3;
    else if (cursor.isAtEnd && cursor.next === ".") cursor.fail("... ends a document that has not begun");
    const value = this.after(-1, isMarked ? "a key" : "a sign");
    cursor.skip("on this line");
    if (cursor.isAtEnd && cursor.next === ".") {
      cursor.at += 3;
      cursor.skip("on this line");
    }
    if (cursor.next === "") return value;
    return cursor.fail(cursor.isAtEnd ? "a second document begins" : "a line does not fit with those before it");
  }

  /** The value that follows. A list or mapping can begin on the line of a sign such as `-`, but not on that of a key. */
  private after(indent: number, what: "a key" | "a sign", isInMapping = false, outer?: Properties): Value {
    const { cursor, builder } = this;
    const { lineAt } = cursor;
    cursor.skip(what === "a key" ? "on this line" : "nowhere");
    const { at: start, column } = cursor;
    const mayOpen = what === "a sign" || cursor.lineAt !== lineAt;

    if (mayOpen && cursor.sees("-") && column >= (isInMapping ? indent : indent + 1)) return this.list();
    if (cursor.isAtEnd || column <= indent) return builder.value(builder.scalar("", true, outer?.tag));
    if (mayOpen && cursor.sees("?")) return this.mapping(column);

    const properties = this.inline.properties();
    const endsLine = "\n#".includes(cursor.next);
    if (endsLine && outer) cursor.fail("an anchor or a tag is out of place");
    const node = endsLine
      ? this.after(indent, "a key", isInMapping, properties)
      : this.node(indent, properties, outer?.tag);
    const value = properties ? builder.finish(node, properties) : node;
    if (!endsLine && cursor.sees(":") && !cursor.startsLine) {
      return mayOpen ? this.mapping(column, value, start) : cursor.fail("a value has a colon and needs quotes");
    }
    if (outer && (properties || cursor.text[start] === "*")) cursor.fail("an anchor or a tag is out of place");
    return builder.value(value);
  }

  private node(indent: number, properties: Properties | undefined, outerTag?: string): Key {
    const { cursor } = this;
    const tag = properties?.tag ?? (outerTag === "map" ? undefined : outerTag);
    if (cursor.next === "|" || cursor.next === ">") return this.builder.scalar(blockText(cursor, indent), false, tag);
    const node = this.inline.node(indent, false, tag);
    cursor.skipBlanks();
    return node;
  }

  /** Moves to what follows a value, and tells whether that is at `column`. */
  private goesOn(column: number): boolean {
    const { cursor } = this;
    cursor.skip("on this line");
    if (cursor.isAtEnd) return false;
    if (cursor.column > column || !cursor.startsLine) cursor.fail("a line does not fit with those before it");
    return cursor.column === column;
  }

  private list(): Value {
    const { cursor } = this;
    const { column } = cursor;
    const list: Value[] = [];
    this.inline.enter();
    do {
      cursor.at++;
      list.push(this.after(column, "a sign"));
    } while (this.goesOn(column) && cursor.sees("-"));
    this.inline.leave();
    return list;
  }

  /** Its first key may have been read already. */
  private mapping(column: number, firstKey?: Key, firstAt = 0): Value {
    const { cursor, builder } = this;
    const mapping: Mapping = { own: new Map() };
    this.inline.enter();
    if (firstKey !== undefined) this.pair(mapping, column, firstKey, firstAt);
    else this.explicitPair(mapping, column);
    while (this.goesOn(column)) {
      const start = cursor.at;
      if (cursor.sees("?")) this.explicitPair(mapping, column);
      else this.pair(mapping, column, this.key(column), start);
    }
    this.inline.leave();
    return builder.close(mapping);
  }

  private key(column: number): Key {
    const { cursor } = this;
    const start = cursor.at;
    const properties = this.inline.properties();
    const key = "\n#|>".includes(cursor.next) ? undefined : this.node(column, properties);
    if (key === undefined || !cursor.sees(":")) return cursor.fail('a line of a mapping is not "key: value"', start);
    return properties ? this.builder.finish(key, properties) : key;
  }

  private pair(mapping: Mapping, column: number, key: Key, start: number): void {
    this.inline.passColon(start);
    this.builder.checkKey(mapping, key, start);
    this.builder.put(mapping, key, this.after(column, "a key", true));
  }

  /** `? key`, and `: value` on another line. Salt's `yaml` filter writes long keys so. */
  private explicitPair(mapping: Mapping, column: number): void {
    const { cursor, builder } = this;
    const start = cursor.at++;
    const key = this.after(column, "a sign", true);
    builder.checkKey(mapping, key, start);
    const hasValue = this.goesOn(column) && cursor.sees(":");
    if (hasValue) cursor.at++;
    builder.put(mapping, key, hasValue ? this.after(column, "a sign", true) : null);
  }
}

/** An alias is the very object that its anchor is. */
export function loadYaml(source: string): Value {
  if (!NOT_ASCII.test(source)) return new BlockParser(new Cursor(source)).document();
  const cursor = new Cursor(source.replace(/^\ufeff/, "").replaceAll(/\r\n?/g, "\n"));
  const odd = ODD_CHARACTER.exec(cursor.text);
  if (odd?.[0] === "\ufeff")
    cursor.fail("a byte-order mark is not at the start; is one in an included file?", odd.index);
  if (odd)
    cursor.fail(`the character U+${odd[0].charCodeAt(0).toString(16).padStart(4, "0")} is not escaped`, odd.index);
  return new BlockParser(cursor).document();
}
