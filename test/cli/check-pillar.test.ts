import { expect, test } from "bun:test";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { comparePillars } from "../../src/cli/check/pillar.ts";
import { differences } from "../../src/cli/check/pillar-differences.ts";
import { loadYaml } from "../../src/content/render/yaml/load.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { Site } from "../content/pillar/site.ts";
import { withBridge } from "../support/bridge.ts";
import { describeWithSalt } from "../support/suite.ts";

test("differences are told by their paths and kinds", () => {
  const brine = loadYaml("{a: {x: 1, y: [1, 2]}, b: 1, c: [1], d: s3cret, same: [{k: 1.5}]}");
  const salt = loadYaml("{a: {y: [1, 3], x: 1}, b: 1.0, c: [], e: s3cret, same: [{k: 1.5}]}");
  expect([...differences(brine, salt)]).toEqual([
    "a:y:1 (value)",
    "a (key order)",
    "b (type)",
    "c (length)",
    "d (only in Brine)",
    "e (only in Salt)",
  ]);
});

const FICKLE = `
import uuid
def ext_pillar(minion_id, pillar):
    return {"db": {"password": uuid.uuid4().hex if minion_id == "odd" else "hunter2"}}
`;
const IDS = ["same", "odd", "python", "broken", "lost", "unknown"];
const FILES = {
  "base/top.sls": "base:\n  '*': [a]\n  python: [c]\n  broken: [d]\n  lost: [absent]",
  "base/d.sls": "hunter2: {{ absent.name }}",
  "base/a.sls": "password: hunter2-{{ grains.os }}",
  "base/c.sls": "#!py\ndef run(): return {}",
  "own/pillar/fickle.py": FICKLE,
  ...Object.fromEntries(IDS.map((id) => [`etc/salt/pki/master/minions/${id}`, "a key"])),
  ...Object.fromEntries(IDS.slice(0, -1).map((id) => [`var/cache/salt/master/grains/${id}.p`, pack({ os: "Debian" })])),
};

const snapshot = (root: string) =>
  readdirSync(root, { recursive: true })
    .map((name) => `${name} ${statSync(join(root, String(name))).mtimeMs}`)
    .sort();

await describeWithSalt("brine check --pillar", ["3008.4"], () => {
  test("lists who differs and who is handed over, with no value and no change on disk", async () => {
    const site = new Site({
      files: FILES,
      settings: withBridge("3008.4", {
        module_dirs: ["$ROOT/own"],
        ext_pillar: [{ fickle: {} }],
        brine: { bridge_workers: 1 },
      }),
    });
    const before = snapshot(site.root);
    expect(await comparePillars(site.settings)).toEqual({
      compared: 2,
      differing: [{ id: "odd", what: "db:password (value)" }],
      handedOver: [{ id: "python", why: expect.stringContaining("c.sls, line 1") }],
      unchecked: [
        { id: "broken", why: expect.stringMatching(/^Salt compiles it with errors .*d\.sls, line 1: an error\)$/) },
        { id: "lost", why: "Salt compiles it with errors" },
        { id: "unknown", why: expect.stringContaining("grains") },
      ],
    });
    expect(snapshot(site.root)).toEqual(before);
  });

  test("needs a Salt", async () => {
    await expect(comparePillars(new Site({ files: FILES }).settings)).rejects.toThrow("needs Salt on this host");
  });
});
