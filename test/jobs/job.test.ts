import { expect, test } from "bun:test";
import { jidMaker } from "../../src/jobs/jids.ts";
import { toPublish } from "../../src/jobs/job.ts";
import { deliveryMs, TIMEOUT_MS_MAX } from "../../src/link/salt-protocol.ts";
import { Fields } from "../../src/wire/fields.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import { ManualClock } from "../flow/manual-clock.ts";

const JID = "20260101000000000000";

function publish(fields: object = {}, jid = JID, defaults = {}) {
  const load = new Fields(pack({ fun: "cmd.run", arg: ["true"], tgt: "*", ...fields }), "a job");
  return toPublish({ jid, load, deadline: 0 }, defaults);
}

test("a job is the same by any path, and with other targets", () => {
  const { identity, alias, target } = publish();
  const repacked = publish({ arg: [Buffer.from("true")], user: "syndic", to: 4, tgt_type: "glob" }, alias);
  expect(repacked).toMatchObject({ identity, alias, target });
  expect(publish({ tgt: "web" }).identity).toBe(identity);
  expect(publish({ tgt: "web" }).target).not.toBe(target);
});

test("another jid, function or argument makes another job", () => {
  const jobs = [publish(), publish({}, `${JID}_1234`), publish({ fun: "test.echo" }), publish({ arg: [2n ** 63n] })];
  expect(new Set(jobs.map(({ identity }) => identity)).size).toBe(jobs.length);
});

test("what each hop sets is left out, and unknown fields and the first master_id are kept", () => {
  const sent = { jid: JID, serial: 7, to: 5, auth_list: [], novel: 1.5, master_id: "top" };
  const kept = { fun: "cmd.run", arg: ["true"], tgt: "*", tgt_type: "glob", ret: "" };
  expect(unpack(publish(sent, JID, { master_id: "relay" }).load)).toEqual({ ...kept, novel: 1.5, master_id: "top" });
  expect(unpack(publish({}, JID, { master_id: "relay" }).load)).toEqual({ ...kept, master_id: "relay" });
});

test("a restricted caller's job is never that of another caller", () => {
  const by = (user: string, auth_list = ["cmd.*"]) => publish({ user, auth_list }).identity;
  expect(new Set([by("ann"), by("bob"), by("ann", [])]).size).toBe(3);
  expect(by("ann")).toBe(by("ann", ["cmd.run"]));
});

test("a caller's rules stay with the job", () => {
  expect(unpack(publish({ auth_list: ["test.*"] }).load)).toMatchObject({ auth_list: ["test.*"] });
});

test.each([
  [{ fun: 5 }, JID, '"fun"'],
  [{ fun: [{ toString: 1 }] }, JID, '"fun"'],
  [{ arg: "true" }, JID, '"arg"'],
  [{}, "../1", "not a valid jid"],
])("a job with %j and the jid %s is refused", (fields, jid, cause) => {
  expect(() => publish(fields, jid)).toThrow(cause);
});

test("any timeout gives a deadline that can be stored", () => {
  const seconds = [5, 0, -1, Number.NaN, Number.POSITIVE_INFINITY];
  expect(seconds.map(deliveryMs)).toEqual([5000, 2000, 2000, 2000, TIMEOUT_MS_MAX]);
});

test("jids tell the time, and rise while the clock stands still", () => {
  const newJid = jidMaker(new ManualClock());
  expect([newJid(), newJid()]).toEqual([JID, "20260101000000000001"]);
});
