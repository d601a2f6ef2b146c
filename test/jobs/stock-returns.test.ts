import { expect, test } from "bun:test";
import { minionReturn, syndicReturns } from "../../src/jobs/stock-returns.ts";
import { Fields } from "../../src/wire/fields.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import { PeerError } from "../../src/wire/peer-error.ts";

const request = (values: object) => new Fields(pack(values), "a request");
const RESULT = { fun: "test.ping", fun_args: [], return: true, retcode: 0, novel: [1] };

const fromWeb = (values: object) =>
  minionReturn(
    request({ cmd: "_return", id: "web", tok: "secret", nonce: "1", ...RESULT, ...values }),
    "web",
    () => "made",
  );

test("a return keeps every field but those of its request", () => {
  const { body, ...names } = fromWeb({ jid: "7" });
  expect(names).toEqual({ jid: "7", minion: "web" });
  expect(unpack(body)).toEqual(RESULT);
});

test("a return without a jid gets one, and its retry is recognised", () => {
  const first = fromWeb({ jid: "req", ts: 1 });
  expect(first.jid).toBe("made");
  expect(unpack(first.load as Buffer)).toEqual({ tgt: "web", tgt_type: "glob", fun: "test.ping", arg: [] });
  expect(fromWeb({ jid: "req", ts: 61, nonce: "2" }).identity).toBe(first.identity);
  expect(fromWeb({ jid: "req", return: false }).identity).not.toBe(first.identity);
});

test("a resource id cannot pass for another minion", () => {
  expect(fromWeb({ jid: "7", resource_id: "db" }).minion).toBe("web:db");
});

test("the bad parts of a syndic's batch cost only themselves", () => {
  const skipped: string[] = [];
  const returns = { "../etc": { return: 0 }, web: { return: 1, id: "db" }, old: "bare", foreign: 2 };
  const entry = { jid: "7", fun: "f", out: "txt", load: { tgt: "*", jid: "7", Minions: ["web"] }, return: returns };
  const read = syndicReturns(
    request({ load: [5, { jid: "a/b", return: {} }, entry] }),
    (cause) => skipped.push(cause),
    (id) => {
      if (id === "foreign") throw new PeerError("not its own");
    },
  );
  expect(read.map(({ minion, body, load }) => [minion, unpack(body), load && unpack(load)])).toEqual([
    ["web", { return: 1, fun: "f", out: "txt" }, { tgt: "*" }],
    ["old", { return: "bare", fun: "f", out: "txt" }, undefined],
  ]);
  expect(skipped).toEqual([
    "a syndic's entry is not a map",
    '"a/b" is not a valid jid',
    '"../etc" is not a valid minion id',
    "not its own",
  ]);
});

test("a request that is itself the one entry is read too", () => {
  const read = syndicReturns(
    request({ jid: "7", load: {}, return: { web: { return: 1 } } }),
    () => {},
    () => {},
  );
  expect(read).toMatchObject([{ jid: "7", minion: "web" }]);
});
