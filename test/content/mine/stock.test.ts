/** Salt's own code answers from the files that Brine keeps for it, and Brine from the data that Salt left. */
import { afterAll, beforeAll, expect, test } from "bun:test";
import { join } from "node:path";
import { decodeValue, type Value, withSortedKeys } from "../../../src/python/value.ts";
import { spliceMap } from "../../../src/wire/msgpack.ts";
import { matrix } from "../../interop/fleet.ts";
import { AskingMinion, allowedTo } from "../../support/asking-minion.ts";
import { withBridge } from "../../support/bridge.ts";
import { brineMaster } from "../../support/brine-hosts.ts";
import { RELEASES, type Release } from "../../support/releases.ts";
import { stockProgram } from "../../support/stock.ts";
import { describeWithSalt } from "../../support/suite.ts";
import { Reference } from "../../wire/reference.ts";

const DATA: Record<string, [grains: object, pillar: object] | undefined> = {
  web2: [
    { os: "Debian", roles: ["web"], ipv4: ["10.0.0.2"] },
    { role: "web", secret: "s3" },
  ],
  Web10: [{ os: "Ubuntu", roles: ["web", "lb"], ipv4: ["10.0.1.10"] }, { role: "webber" }],
  web1: [{ os: "Debian", roles: ["web"], ipv4: ["10.0.0.1"] }, { role: "w*" }],
  db1: [{ os: "RedHat", ipv4: ["10.0.2.1"] }, { role: "db" }],
  unknown: undefined,
};
const SETTINGS = {
  nodegroups: { webs: "G@roles:web", loose: "I@role:web*" },
  mine_get: { "[wW]eb": [".*"], db: ["ip", "for_"], unknown: ["i", "for_not"], db1$: "no list" },
};

// biome-ignore format: a table
const TARGETS: [tgt: unknown, type: string][] = [
  ["*", "glob"], ["web?", "glob"], ["nobody", "glob"], ["db1", "glob"], [".*1", "pcre"], ["(", "pcre"],
  [["web2", "nobody", "db1", "web1"], "list"], ["web2,Web10", "list"], ["os:deb*", "grain"], ["os", "grain"],
  ["os:(Red|Ubu)", "grain_pcre"], ["10.0.0.0/24", "ipcidr"], ["role:web", "pillar"], ["role:w*", "pillar"],
  ["secret:s*", "Pillar"], ["role:web", "pillar_exact"], ["role:web", "pillar_pcre"], ["I@role:web*", "compound"],
  ["J@role:web.*", "compound"], ["J@role:web or db*", "compound"], ["not G@os:Debian", "compound"],
  ["N@webs and not web1", "compound"], ["N@loose", "compound"], ["web1 and", "compound"], ["webs", "nodegroup"],
  ["loose", "nodegroup"], ["none", "nodegroup"], ["*", "no_such_type"],
];
const FUNCTIONS = ["ip", "ip,ip", "ip,odd", ["ip"], ["odd", "none"], "none", 5];
const GUARDED = ["for_webs", "for_debian", "for_pillar", "for_list", "for_not", "for_nobody", "for_malformed"];
/** {1: 1.0, "b": b"\xff", "a": 2 ** 63} */
const ODD = Buffer.from("8301cb3ff0000000000000a162c401ffa161cf8000000000000000", "hex");

for (const release of matrix<Release>({ full: [...RELEASES], covering: ["3006.29", "3008.4"] })) {
  await describeWithSalt(`the mine, beside ${release}'s`, [release], () => {
    const master = brineMaster(withBridge(release, SETTINGS));
    const minions = new Map<string, AskingMinion>();
    let salt: Reference;

    async function both(id: string, load: Record<string, unknown>): Promise<[Value, Value]> {
      const ours = await minions.get(id)?.askPacked({ cmd: "_mine_get", ...load });
      return [decodeValue(ours as Buffer), decodeValue(await salt.call<Buffer>("get", { id, ...load }))];
    }

    async function expectSame(id: string, load: Record<string, unknown>): Promise<number> {
      const [ours, salts] = (await both(id, load)).map(withSortedKeys);
      expect({ id, load, answer: ours }).toEqual({ id, load, answer: salts });
      return (salts as Map<Value, Value>).size;
    }

    beforeAll(async () => {
      await AskingMinion.preAccept(master, Object.keys(DATA));
      const script = join(import.meta.dir, "stock-reference.py");
      salt = new Reference([stockProgram(release, "python"), script, join(master.configDir, "master")]);
      for (const [id, data] of Object.entries(DATA)) if (data) await salt.call("remember", id, ...data);
      await master.start();
      for (const id of Object.keys(DATA)) {
        const minion = await AskingMinion.signIn(master, id);
        minions.set(id, minion);
        await minion.askPacked({ cmd: "_mine" }, { data: spliceMap([["odd", ODD]]) });
        await minion.send({
          ip: [id],
          for_webs: allowedTo(id === "db1" ? "db*" : "web*", undefined, id),
          for_debian: allowedTo("os:Debian", "grain", id),
          for_pillar: allowedTo("I@role:web*", "compound", id),
          for_list: allowedTo(["db1", "Web10"], "list", id),
          for_not: allowedTo("not G@os:Debian", "compound", id),
          for_nobody: allowedTo("nobody", undefined, id),
          for_malformed: allowedTo("and", "compound", id),
        });
      }
    });
    afterAll(() => salt.stop());

    test("every kind of target gives the same minions, values and types", async () => {
      let found = 0;
      for (const [tgt, tgt_type] of TARGETS) {
        for (const fun of FUNCTIONS) found += await expectSame("web1", { tgt, tgt_type, fun });
      }
      await expectSame("web1", { tgt: "os:Debian", expr_form: "grain", fun: "ip" });
      if (release === "3008.4") await expectSame("web1", { tgt: "web1,db*", fun: "ip" });
      expect(found).toBeGreaterThan(100);
    });

    test("mine_get and allow_tgt let the same minions read", async () => {
      const sizes = new Set<number>();
      for (const id of minions.keys()) {
        for (const fun of ["ip", "odd", "ip,odd", GUARDED, ...GUARDED])
          sizes.add(await expectSame(id, { tgt: "*", fun }));
      }
      expect([...sizes]).toContainValues([0, 1, 4, 5]);
    });

    test("minions come in the same order", async () => {
      for (const [tgt, tgt_type] of [
        ["*", "glob"],
        [["web2", "db1", "web1"], "list"],
      ]) {
        const [ours, salts] = await both("web1", { tgt, tgt_type, fun: "ip" });
        expect([...(ours as Map<Value, Value>).keys()]).toEqual([...(salts as Map<Value, Value>).keys()]);
      }
    });

    test("Salt sees each change as soon as it is acknowledged", async () => {
      const changes = [
        { cmd: "_mine", data: { ip: "new", more: 1 } },
        { cmd: "_mine_delete", fun: "ip" },
        { cmd: "_mine", data: { ip: "alone" }, clear: true },
        { cmd: "_mine_flush" },
      ];
      const seen: number[] = [];
      for (const change of changes) {
        expect(await minions.get("db1")?.ask(change)).toBe(true);
        seen.push(await expectSame("web1", { tgt: "db1", fun: "ip,more,odd" }));
      }
      expect(seen).toEqual([3, 2, 1, 0]);
    });
  });
}
