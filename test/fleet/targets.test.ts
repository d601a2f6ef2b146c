import { expect, test } from "bun:test";
import { matchingKeys, targetOf } from "../../src/fleet/targets.ts";
import { Fields } from "../../src/wire/fields.ts";
import { pack } from "../../src/wire/msgpack.ts";

const accepted = new Map(["web1", "web2", "db1", "7"].map((id) => [id, true]));
const keys = { has: (id: string) => accepted.has(id), ids: () => accepted.keys() };

test.each([
  [{ tgt: "web*" }, ["web1", "web2"]],
  [{ tgt: "web1,db1", tgt_type: "glob" }, []],
  [{ tgt: "web1,db1,gone", tgt_type: "list" }, ["web1", "db1"]],
  [{ tgt: ["web*", 7, { toString: 1 }], tgt_type: "list" }, ["7"]],
  [{ tgt: "os:Debian", tgt_type: "grain" }, undefined],
  [{ tgt: 5, tgt_type: "list" }, undefined],
])("%j matches %j", (job, expected) => {
  const target = targetOf(new Fields(pack(job), "a job"));
  expect(target && matchingKeys(target, keys).toArray()).toEqual(expected);
});
