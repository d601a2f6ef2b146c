import { beforeAll, expect, test } from "bun:test";
import { readFileSync, statSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { clearEnvelope } from "../../bench/swarm/envelopes.ts";
import { Requester } from "../../bench/swarm/requester.ts";
import { pack, unpack } from "../../src/wire/msgpack.ts";
import { brineMaster, brineMinion, startBelow } from "../support/brine-hosts.ts";
import { call, untilStored } from "../support/control.ts";
import { LOOPBACK } from "../support/ports.ts";
import { Probe } from "../support/probe.ts";
import { describeDaemons } from "../support/suite.ts";

interface Reply {
  load?: { jid: string };
  error?: { name: string; message: string };
}

describeDaemons("a publish from Salt's local client", () => {
  const master = brineMaster();
  const keyPath = join(master.cacheDir, `.${userInfo().username}_key`);

  async function send(probe: Probe, fields: Record<string, unknown>): Promise<Reply> {
    const job = { cmd: "publish", tgt: "*", fun: "cmd.run", arg: [probe.command], jid: "", user: "root", to: 60 };
    const load = pack({ ...job, key: readFileSync(keyPath, "utf8"), ...fields });
    const requester = new Requester({ address: { host: LOOPBACK, port: master.retPort }, transport: "zeromq" });
    const reply = await requester.askUnlessClosed(clearEnvelope(load), 60_000).finally(() => requester.close());
    if (!reply) throw new Error("The master did not reply");
    return unpack(reply) as Reply;
  }

  beforeAll(async () => startBelow(await master.start(), brineMinion("minion", master)));

  test("runs with the root key and an empty auth_list", async () => {
    const { load } = await send(new Probe(), { kwargs: { auth_list: [] } });
    expect(await untilStored(master, String(load?.jid), ["minion"])).toEqual({ minion: "done" });
  });

  // biome-ignore format: a table
  const refusals: [what: string, fields: Record<string, unknown>, message: string][] = [
    ["a wrong key", { key: "x".repeat(76) }, "the key is wrong"],
    ["an empty key", { key: "" }, "the key is wrong"],
    ["a key that is no text", { key: true }, "the key is wrong"],
    ["an auth_list", { kwargs: { auth_list: ["test.*"] } }, "auth_list"],
    ["another user's token", { kwargs: { token: "abc" } }, "external authentication"],
    ["a jid that is a path", { jid: "../x" }, "jid"],
  ];
  for (const [what, fields, message] of refusals) {
    test(`is refused with ${what}`, async () => {
      const probe = new Probe();
      expect((await send(probe, fields)).error?.message).toContain(message);
      await call(master, ["minion"], "cmd.run", ["true"]);
      expect(probe.runs).toEqual([]);
    });
  }

  test("the root key and the local sockets are for the master's user alone", () => {
    const sockets = ["brine.ipc", "master_event_pub.ipc", "master_event_pull.ipc"];
    for (const path of [keyPath, ...sockets.map((name) => join(master.sockDir, name))]) {
      expect(statSync(path).mode & 0o077).toBe(0);
    }
  });
});
