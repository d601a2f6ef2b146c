/** The ways in which the minions' outcomes are put on the page. */
import { entriesOf, kindOf, textOf } from "../../wire/fields.ts";
import { spliceMap } from "../../wire/msgpack.ts";
import { printable } from "../output/printable.ts";
import type { Printer } from "../output/printer.ts";

export interface Layout {
  add(minion: string, value: Buffer, hints: { failed: boolean; out: string | undefined }): void;
  end(): void;
}

const byName = ([a]: [string, unknown], [b]: [string, unknown]): number => (a < b ? -1 : 1);

export const hidden: Layout = { add() {}, end() {} };

export function streamed(print: Printer): Layout {
  return { add: (minion, value, hints) => print(spliceMap([[minion, value]]), hints), end() {} };
}

/** One map of all of them. As in Salt, a return's own outputter is not used. */
export function together(print: Printer): Layout {
  const values = new Map<string, Buffer>();
  return {
    add: (minion, value) => void values.set(minion, value),
    end() {
      if (values.size > 0) print(spliceMap([...values].sort(byName)));
    },
  };
}

/** For `sys.doc`: each function once, whichever minion described it. */
export function documentation(print: Printer): Layout {
  const docs = new Map<string, Buffer>();
  const failures = streamed(print);
  return {
    add(minion, value, hints) {
      if (kindOf(value) !== "map") return failures.add(minion, value, hints);
      for (const [key, doc] of entriesOf(value, "a minion's documentation")) {
        const name = textOf(key);
        if (name !== undefined && textOf(doc) && !docs.has(name)) docs.set(name, Buffer.from(doc));
      }
    },
    end() {
      for (const [name, doc] of [...docs].sort(byName)) {
        if (print.chosen) print(spliceMap([[name, doc]]));
        else print.text(`${name}:\n${textOf(doc)}\n`.split("\n").map(printable).join("\n"));
      }
    },
  };
}
