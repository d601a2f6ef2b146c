import { beforeAll, expect, test } from "bun:test";
import { existsSync, readFileSync, statSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { guestSocket } from "../../src/control/socket/protocol.ts";
import { brineMaster, brineMinion, startBelow } from "../support/brine-hosts.ts";
import { askClear, type PublishReply } from "../support/clear-request.ts";
import { call, untilStored } from "../support/control.ts";
import { Probe } from "../support/probe.ts";
import { describeDaemons } from "../support/suite.ts";

describeDaemons("a publish from Salt's local client", () => {
  const master = brineMaster();
  const keyPath = join(master.cacheDir, `.${userInfo().username}_key`);

  function send(probe: Probe, fields: Record<string, unknown>): Promise<PublishReply> {
    const job = { cmd: "publish", tgt: "*", fun: "cmd.run", arg: [probe.command], jid: "", user: "root", to: 60 };
    return askClear(master, { ...job, key: readFileSync(keyPath, "utf8"), ...fields });
  }

  beforeAll(async () => startBelow(await master.start(), brineMinion("minion", master)));

  test("runs with the root key and an empty auth_list", async () => {
    const { load } = await send(new Probe(), { kwargs: { auth_list: [] } });
    expect(await untilStored(master, String(load?.jid), ["minion"])).toEqual({ minion: "done" });
  });

  test("runs with an auth_list that allows it", async () => {
    const { load } = await send(new Probe(), { kwargs: { auth_list: [{ minion: ["cmd.*"] }] } });
    expect(await untilStored(master, String(load?.jid), ["minion"])).toEqual({ minion: "done" });
  });

  // biome-ignore format: a table
  const refusals: [what: string, fields: Record<string, unknown>, message: string][] = [
    ["a wrong key", { key: "x".repeat(76) }, "the key is wrong"],
    ["an empty key", { key: "" }, "the key is wrong"],
    ["a key that is no text", { key: true }, "the key is wrong"],
    ["an auth_list that does not allow it", { kwargs: { auth_list: ["test.*"] } }, "no rule lets"],
    ["an unknown token", { kwargs: { token: "abc" } }, "the token is unknown"],
    ["a password for a module that is not on", { kwargs: { eauth: "pam", username: "a", password: "b" } }, "no module"],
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
    expect(existsSync(guestSocket(master.sockDir))).toBe(false);
  });
});
