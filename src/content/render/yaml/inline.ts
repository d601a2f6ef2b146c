/** What can stand within a line: scalars, aliases, and lists and mappings in brackets. */
import type { Value } from "../../../python/value.ts";
import { Builder, type Key, type Mapping, type Properties } from "./builder.ts";
import type { Cursor } from "./cursor.ts";
import { plainText, quotedText } from "./texts.ts";

const ANCHOR = /&[\w-]+(?=[ \t\n]|$)/y;
const ALIAS = /\*[\w-]+(?=[ \t\n,:\]}]|$)/y;
const TAG = /!![\w/]+(?=[ \t\n]|$)/y;
/** How far ahead libyaml looks for a key's colon. */
const KEY_BYTES_MAX = 1024;
/** Python's stack ends not far beyond. */
const DEPTH_MAX = 100;

export class InlineParser {
  readonly builder: Builder;
  private depth = 0;

  constructor(private readonly cursor: Cursor) {
    this.builder = new Builder(cursor);
  }

  enter(): void {
    this.builder.addOne();
    if (++this.depth > DEPTH_MAX) this.cursor.fail(`values are nested over ${DEPTH_MAX} deep`);
  }

  leave(): void {
    this.depth--;
  }

  /** An anchor and a tag, in either order. */
  properties(): Properties | undefined {
    const { cursor } = this;
    let found: Properties | undefined;
    while (cursor.next === "&" || cursor.next === "!") {
      found ??= { count: this.builder.count };
      if (cursor.next === "&") {
        if (found.anchor) cursor.fail("a value has two anchors");
        found.anchor = cursor.take(ANCHOR).slice(1) || cursor.fail("a value starts with & and is not quoted");
      } else {
        if (found.tag) cursor.fail("a value has two tags");
        found.tag = cursor.take(TAG).slice(2) || cursor.fail("a value starts with ! and has no built-in tag");
      }
      cursor.skipBlanks();
    }
    if (found && cursor.next === "*") cursor.fail("an alias has an anchor or a tag");
    return found;
  }

  node(indent: number, inBrackets: boolean, tag: string | undefined): Key {
    const { cursor, builder } = this;
    const { next } = cursor;
    if (next === "[" || next === "{") return next === "[" ? this.list(indent) : this.mapping(indent);
    if (next === '"' || next === "'") return builder.scalar(quotedText(cursor), false, tag);
    if (next === "*") return builder.alias(cursor.take(ALIAS).slice(1));
    const isSign = "-?:".includes(next) && (cursor.isBlankAfter(1) || (inBrackets && next !== "-"));
    if (cursor.isAtEnd) cursor.fail("a bracket is not closed");
    if (isSign || ",]}&!|>%@`".includes(next)) cursor.fail(`a ${next} is out of place, or needs quotes`);
    return builder.scalar(plainText(cursor, indent, inBrackets), true, tag);
  }

  /** Moves past the colon of a key that began at `start`. */
  passColon(start: number): void {
    const { cursor } = this;
    if (start < cursor.lineAt) cursor.fail("a line is indented too far, or a value has a colon and needs quotes");
    const mayBeLong = cursor.at - start > KEY_BYTES_MAX / 4;
    if (mayBeLong && Buffer.byteLength(cursor.text.slice(start, cursor.at)) > KEY_BYTES_MAX)
      cursor.fail("a key is too long");
    cursor.at++;
  }

  private item(indent: number): Key {
    const properties = this.properties();
    if (properties) this.cursor.skip("anywhere");
    if (properties && this.cursor.next === "*") this.cursor.fail("an alias has an anchor or a tag");
    const node = this.node(indent, true, properties?.tag);
    this.cursor.skip("anywhere");
    return properties ? this.builder.finish(node, properties) : node;
  }

  /** Reads the colon and the value, if there are any, of a key that began at `start`. */
  private pair(mapping: Mapping, key: Key, start: number, indent: number): void {
    const { cursor, builder } = this;
    builder.checkKey(mapping, key, start);
    let value: Value = null;
    if (cursor.next === ":") {
      this.passColon(start);
      cursor.skip("anywhere");
      if (!",]}".includes(cursor.next)) value = builder.value(this.item(indent));
    }
    builder.put(mapping, key, value);
  }

  private entries(close: string, read: (start: number) => void): void {
    const { cursor } = this;
    const start = cursor.at++;
    this.enter();
    for (cursor.skip("anywhere"); cursor.next !== close; cursor.skip("anywhere")) {
      read(cursor.at);
      if (cursor.next === ",") cursor.at++;
      else if (cursor.next !== close)
        cursor.fail(`a comma or a ${close} is missing`, cursor.isAtEnd ? start : cursor.at);
    }
    cursor.at++;
    this.leave();
  }

  private list(indent: number): Value {
    const list: Value[] = [];
    this.entries("]", (start) => {
      const item = this.item(indent);
      if (this.cursor.next !== ":") return void list.push(this.builder.value(item));
      const mapping: Mapping = { own: new Map() };
      this.pair(mapping, item, start, indent);
      list.push(this.builder.close(mapping));
    });
    return list;
  }

  private mapping(indent: number): Value {
    const mapping: Mapping = { own: new Map() };
    this.entries("}", (start) => this.pair(mapping, this.item(indent), start, indent));
    return this.builder.close(mapping);
  }
}
