import { expect, test } from "bun:test";
import fc from "fast-check";
import { Fifo } from "../../src/flow/fifo.ts";

test("entries leave in order, and keep their numbers through any pushes and shifts", () => {
  fc.assert(
    fc.property(fc.array(fc.boolean(), { maxLength: 80, size: "max" }), (pushes) => {
      const fifo = new Fifo<number>();
      const model: number[] = [];
      let end = 0;
      for (const push of pushes) {
        if (push) {
          model.push(end);
          fifo.push(end++);
        } else {
          expect(fifo.shift()).toBe(model.shift());
        }
        expect([fifo.first, fifo.length, fifo.end]).toEqual([end - model.length, model.length, end]);
        const numbers = Array.from({ length: end + 2 }, (_, index) => index - 1);
        expect(numbers.map((number) => fifo.at(number))).toEqual(numbers.map((n) => model.find((m) => m === n)));
      }
    }),
  );
});
