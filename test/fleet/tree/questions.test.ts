import { expect, setDefaultTimeout, test } from "bun:test";
import { z } from "zod";
import { OPEN_QUESTIONS_MAX } from "../../../src/fleet/tree/question-messages.ts";
import { type Asker, Unreachable } from "../../../src/fleet/tree/questions.ts";
import { pack } from "../../../src/wire/msgpack.ts";
import { PeerError } from "../../../src/wire/peer-error.ts";
import { procedure, serve } from "../../../src/wire/procedure.ts";
import { until } from "../../support/until.ts";
import { connect, master, stopMastersAfterEach, threeLevels } from "./masters.ts";

setDefaultTimeout(120_000);
stopMastersAfterEach();

const DEEP = ["upper", "lower"];
const WHO = procedure("who", z.string(), z.object({ path: z.array(z.string()), deadline: z.number() }));
const BYTES = procedure("bytes", z.int(), z.instanceof(Buffer));
const who = serve(WHO, (_text, { path, deadline }: Asker) => ({ path: [...path], deadline }));
const bytes = serve(BYTES, (count, _asker: Asker) => Buffer.alloc(count, "answer"));
const never = serve(WHO, (_text, _asker: Asker) => new Promise<never>(() => {}));

const errorOf = (asking: Promise<unknown>): Promise<Error> =>
  asking.then(
    () => Promise.reject(new Error("it was answered")),
    (error) => error,
  );

test("a question reaches any level, with its path and less time at each", async () => {
  const { top, upper, lower } = await threeLevels();
  for (const { questions } of [top, upper, lower]) questions.answer(who);
  const deadline = top.context.io.clock.steady() + 100_000;
  const answers = await Promise.all(
    [[], ["upper"], DEEP].map((path) => top.questions.ask(path, WHO, "", { deadline })),
  );
  expect(answers.map(({ path }) => path)).toEqual([[], ["upper"], DEEP]);
  expect(answers[0]?.deadline).toBe(deadline);
  expect(answers[1]?.deadline).toBeLessThan(deadline - 5000);
  expect(answers[2]?.deadline).toBeLessThan((answers[1]?.deadline ?? 0) - 5000);
});

test.each([PeerError, Error, Unreachable])("an error from the far end keeps its kind: %p", async (Kind) => {
  const { top, lower } = await threeLevels();
  lower.questions.answer(serve(WHO, (text) => Promise.reject(new Kind(text))));
  const error = await errorOf(top.questions.ask(DEEP, WHO, "no such key"));
  expect([error.constructor, error.message]).toEqual([Kind, "no such key"]);
});

test("each end checks what it is sent, and the link survives", async () => {
  const { top, lower } = await threeLevels();
  lower.questions.answer(who);
  await expect(top.questions.ask(DEEP, WHO, 7 as never)).rejects.toThrow("a call of who is malformed");
  await expect(top.questions.ask(DEEP, { ...WHO, answer: z.int() }, "")).rejects.toThrow("answer to who is malformed");
  await expect(top.questions.ask(DEEP, BYTES, 1)).rejects.toThrow("lower does not know the question bytes");
  expect(await top.questions.ask(DEEP, WHO, "")).toMatchObject({ path: DEEP });
});

test("an answer of megabytes arrives whole, and one too large for a link is an error", async () => {
  const { top, upper, lower } = await threeLevels();
  lower.questions.answer(bytes);
  expect((await top.questions.ask(DEEP, BYTES, 6e6)).equals(Buffer.alloc(6e6, "answer"))).toBe(true);
  await expect(top.questions.ask(DEEP, BYTES, 9e6)).rejects.toThrow("the answer of lower is larger than brine.memory");
  for (const { context } of [top, upper, lower]) expect(context.budget.quotas.questions.bytes).toBe(0);
});

test("a question fails at once when a link on its way goes down, and while it is down", async () => {
  const { top, lower, low } = await threeLevels();
  lower.questions.answer(serve(WHO, () => new Promise<never>(() => low.cut())));
  expect(await errorOf(top.questions.ask(DEEP, WHO, ""))).toEqual(new Unreachable("lower went away: it was cut"));
  expect(await errorOf(top.questions.ask(DEEP, WHO, ""))).toEqual(
    new Unreachable("lower is not connected as a Brine relay"),
  );
});

test("a relay that is silent is given up on", async () => {
  const { top, upper } = await threeLevels();
  upper.questions.answer(never);
  const deadline = top.context.io.clock.steady() + 200;
  expect(await errorOf(top.questions.ask(["upper"], WHO, "", { deadline }))).toBeInstanceOf(Unreachable);
});

test("a question that arrives after its time is not run", async () => {
  const { top, upper, high } = await threeLevels();
  const run: string[] = [];
  upper.questions.answer(serve(WHO, (text) => ({ path: [], deadline: run.push(text) })));
  high.down.hold();
  await errorOf(top.questions.ask(["upper"], WHO, "late", { deadline: top.context.io.clock.steady() + 100 }));
  high.down.release();
  await top.questions.ask(["upper"], WHO, "in time");
  expect(run).toEqual(["in time"]);
});

test("a relay at version 1 is not asked", async () => {
  const [top, old] = await Promise.all([master("top"), master("old")]);
  const { down } = connect(old, top, { version: 1 });
  expect((await errorOf(top.questions.ask(["old"], WHO, ""))).message).toContain("older Brine");
  expect(down.bytes).toBe(0);
});

test("questions that ask further down end in a cycle", async () => {
  const [a, b] = await Promise.all([master("a"), master("b")]);
  connect(a, b);
  connect(b, a);
  a.questions.answer(serve(WHO, (text, asker) => a.questions.ask(["b"], WHO, text, asker)));
  b.questions.answer(serve(WHO, (text, asker) => b.questions.ask(["a"], WHO, text, asker)));
  await expect(a.questions.ask(["b"], WHO, "")).rejects.toThrow("b is both above and below a");
});

test("only so many questions wait on a link, and their memory comes back", async () => {
  const { top, upper, high } = await threeLevels();
  upper.questions.answer(never);
  const waiting = Array.from({ length: OPEN_QUESTIONS_MAX }, () => errorOf(top.questions.ask(["upper"], WHO, "")));
  await expect(top.questions.ask(["upper"], WHO, "")).rejects.toThrow("too many questions are waiting");
  high.cut();
  expect(new Set((await Promise.all(waiting)).map(({ message }) => message)).size).toBe(1);
  expect(top.context.budget.quotas.questions.bytes).toBe(0);
});

test("questions to a relay that takes none fill their own queue, and no more", async () => {
  const { top, high } = await threeLevels();
  high.down.hold();
  const quota = top.context.budget.quotas.questions;
  const waiting = Array.from({ length: 40 }, () => errorOf(top.questions.ask(["upper"], WHO, "x".repeat(200_000))));
  expect((await waiting.at(-1))?.message).toContain("too many questions are waiting");
  expect([quota.peakBytes < quota.bytesMax + 201_000, high.above.hasCredit("jobs")]).toEqual([true, true]);
});

test("a relay that asks its master loses its link", async () => {
  const { high } = await threeLevels();
  const question = { number: 1, name: "who", args: pack(""), passed: [], onward: [], deadline: 9e12 };
  high.below.trySend("questions", { message: pack(question), sent() {} });
  const reason = await until("the link to close", () => high.above.connection.closeReason);
  expect(reason).toBe("the peer may not send on the questions lane");
});
