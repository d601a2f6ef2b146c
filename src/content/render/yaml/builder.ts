/** Makes values of what the parser finds, as Salt's loader does: tags, anchors, duplicate keys and `<<`. */

import { taggedScalar, typedScalar } from "../../../config/yaml-scalars.ts";
import { dictGet } from "../../../python/equality.ts";
import { Binary, type Dict, type Value } from "../../../python/value.ts";
import { LimitExceeded } from "../../jinja/failures.ts";
import { spend } from "../../jinja/limits.ts";
import type { Cursor } from "./cursor.ts";

/** Aliases of aliases grow exponentially once written out. */
const VALUES_MAX = 5_000_000;
/** Little, since a text that is in the cache pays none. It lets time and memory be checked meanwhile. */
const STEPS_PER_VALUE = 1 / 4;
/** Python refuses an integer of some thousand digits, and a prefix with no digit after it. */
const UNREADABLE_NUMBER = /^[-+]?(?:[\d_:]{1000}|0[bx]_+$)|^0+_+$/;
const BASE64 = /^(?:[\da-z+/]{4})*(?:[\da-z+/]{2}==|[\da-z+/]{3}=)?$/i;

/** Python and JavaScript each make something else of what is not. */
export const isBase64 = (text: string): boolean => BASE64.test(text.replaceAll(/[ \n]/g, ""));

export const MERGE = Symbol("<<");
export type Key = Value | typeof MERGE;

export interface Properties {
  anchor?: string;
  /** Without its `!!`. */
  tag?: string;
  /** How many values came before. */
  count: number;
}

export interface Mapping {
  own: Dict;
  inherited?: [Value, Value][];
}

export class Builder {
  /** Of the values so far, with aliases written out. */
  count = 0;
  private readonly anchors = new Map<string, { value: Value; count: number }>();
  /** Salt tells merged keys apart by how they were written, which is known only for text and for plain integers. */
  private hasRespelledKeys = false;
  private lastText = "";

  constructor(private readonly cursor: Cursor) {}

  addOne(): void {
    this.count++;
    spend(STEPS_PER_VALUE);
  }

  scalar(text: string, isPlain: boolean, tag: string | undefined): Key {
    this.addOne();
    this.lastText = text;
    if (tag !== undefined) return this.tagged(tag, text);
    if (!isPlain) return text;
    if (text === "<<") return MERGE;
    if (text === "=") this.cursor.fail("a lone = is not quoted");
    if (text < ":" && UNREADABLE_NUMBER.test(text)) this.cursor.fail("a number cannot be read");
    return typedScalar(text);
  }

  alias(name: string): Value {
    const anchor = this.anchors.get(name) ?? this.cursor.fail("a * names no earlier anchor");
    this.count += anchor.count;
    if (this.count > VALUES_MAX) throw new LimitExceeded(`YAML aliases expand to over ${VALUES_MAX} values`);
    this.lastText = "";
    return anchor.value;
  }

  /** Gives a finished value its tag and anchor. */
  finish(value: Key, { anchor, tag, count }: Properties): Value {
    const done = this.value(value);
    const kind = done instanceof Map ? "map" : Array.isArray(done) ? "seq" : undefined;
    if (tag !== undefined && (kind ? tag !== kind : tag === "map")) this.failOnTag(tag);
    if (anchor === undefined) return done;
    if (this.anchors.has(anchor)) this.cursor.fail("an anchor is defined twice");
    this.anchors.set(anchor, { value: done, count: this.count - count + 1 });
    return done;
  }

  value(value: Key): Value {
    return value === MERGE ? this.cursor.fail("<< is not a key") : value;
  }

  /** For each key, as soon as it is read. `at` is where it begins. */
  checkKey({ own }: Mapping, key: Key, at: number): void {
    if (key === MERGE) return;
    if (typeof key !== "string") {
      if (key instanceof Object || Number.isNaN(key) || Object.is(key, -0)) {
        this.cursor.fail("a key is not text or a number; is a {{ }} left unrendered?", at);
      }
      this.hasRespelledKeys ||= typeof key !== "bigint" || String(key) !== this.lastText;
    }
    if (dictGet(own, key) !== undefined) this.cursor.fail("a key is given twice", at);
  }

  put(mapping: Mapping, key: Key, value: Value): void {
    if (key !== MERGE) return void mapping.own.set(key, value);
    mapping.inherited ??= [];
    for (const source of Array.isArray(value) ? value.toReversed() : [value]) {
      if (!(source instanceof Map)) this.cursor.fail("<< is given neither a mapping nor a list of them");
      for (const entry of source) mapping.inherited.push(entry);
    }
  }

  close({ own, inherited }: Mapping): Dict {
    if (!inherited) return own;
    const keys = [...own.keys(), ...inherited.map(([key]) => key)];
    if (this.hasRespelledKeys && keys.some((key) => typeof key !== "string")) {
      this.cursor.fail("<< merges keys that are not text");
    }
    const overridden = new Set(own.keys().map(String));
    const entries = [...inherited.filter(([key]) => !overridden.has(String(key))), ...own];
    const merged = new Map(entries);
    return merged.size === entries.length ? merged : this.cursor.fail("two mappings that << merges have the same key");
  }

  private tagged(tag: string, text: string): Value {
    // Python is lenient with these in ways of its own, so only the usual spellings are taken.
    if (tag === "binary" && !isBase64(text)) this.failOnTag(tag);
    if (tag === "float" && !/^[-+]?\d+(\.\d*)?([eE][-+]?\d+)?$/.test(text)) this.failOnTag(tag);
    if (tag === "int" && UNREADABLE_NUMBER.test(text)) this.failOnTag(tag);
    const value = taggedScalar(tag, text);
    if (value instanceof Uint8Array) return new Binary(Buffer.from(value));
    if (value === undefined) this.failOnTag(tag);
    return tag === "float" ? Number(text) : tag === "int" ? BigInt(value as number | bigint) : value;
  }

  private failOnTag(tag: string): never {
    this.cursor.fail(`the tag !!${tag} is not built in, or does not fit its value`);
  }
}
