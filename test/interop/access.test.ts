import { beforeAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { userInfo } from "node:os";
import { join } from "node:path";
import { brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { askClear } from "../support/clear-request.ts";
import { printedJson, succeeded } from "../support/command.ts";
import { call, untilStored } from "../support/control.ts";
import { untilAnswering } from "../support/jobs.ts";
import { MasterHost, TOP_SETTINGS } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { Probe } from "../support/probe.ts";
import { RelayHost } from "../support/relay-host.ts";
import { RELEASES, type Release } from "../support/releases.ts";
import { scratchFolder } from "../support/scratch.ts";
import { describeWithSalt } from "../support/suite.ts";
import { matrix, startAll } from "./fleet.ts";

const FRED = { eauth: "sharedsecret", username: "fred", password: "secret" };
const AS_FRED = ["-a", FRED.eauth, "--username", FRED.username, "--password", FRED.password];
const SETTINGS = {
  timeout: 60,
  sharedsecret: FRED.password,
  external_auth: { sharedsecret: { fred: [{ web1: ["test.*", "cmd.run"] }, { web2: ["test.*"] }] } },
};

const newHome = () => ({ env: { HOME: scratchFolder(), XDG_CONFIG_HOME: scratchFolder() } });

await describeWithSalt("Salt's tools signing in to a Brine top, two relays above their minions", RELEASES, () => {
  const top = brineTop(SETTINGS);
  const upper = brineRelay("upper", top, { order_masters: true });
  const lower = brineRelay("lower", upper);
  const web = new MinionHost({ software: "3008.4", id: "web1", master: lower });

  beforeAll(async () => {
    await startBelow(await top.start(), upper);
    await startBelow(upper, lower);
    await Promise.all([web.start(), startBelow(lower, brineMinion("db1", lower))]);
    await untilAnswering(top, [web]);
  });

  for (const release of RELEASES) {
    test(`salt ${release} runs a job with a password, and gets a token that brine exec can use`, async () => {
      const home = newHome();
      const salt = (...args: string[]) => top.stock(release, "salt", [...AS_FRED, "--out=json", ...args], home);
      const refused = await salt("*", "test.ping");
      expect(refused.stdout + refused.stderr).toMatch(/Authorization error occurred: no rule lets .*fred.* on .*db1/);

      const told = { web1: { kwargs: { __pub_user: "fred", __pub_tgt: ["web1"], __pub_tgt_type: "list" } } };
      expect(printedJson(await salt("-T", "web*", "test.arg"))).toMatchObject(told);
      const brine = await top.exec(["-a", FRED.eauth, "--out=json", "web*", "test.arg"], home);
      expect(printedJson(succeeded(brine))).toMatchObject(told);
      expect(brine.stdout).not.toMatch(/auth_list|password|token/);
    });
  }

  test("a token decides, even beside the root key", async () => {
    expect(await askClear<string>(top, { cmd: "mk_token", ...FRED, password: "guess" })).toBe("");
    const made = await askClear<{ token: string }>(top, { cmd: "mk_token", ...FRED });
    const { token } = made;
    const times = { start: expect.any(Number), expire: expect.any(Number) };
    expect<unknown>(made).toEqual({ token, name: "fred", eauth: FRED.eauth, ...times });
    expect(await askClear<unknown>(top, { cmd: "get_token", token })).toEqual(made);
    expect(await askClear<unknown>(top, { cmd: "get_token", token: "abc" })).toEqual({});

    const key = readFileSync(join(top.cacheDir, `.${userInfo().username}_key`), "utf8");
    const send = (tgt: string, token: string) =>
      askClear(top, { cmd: "publish", tgt, fun: "test.ping", arg: [], user: "root", to: 60, key, kwargs: { token } });
    expect((await send("db1", token)).error?.name).toBe("AuthorizationError");
    expect((await send("web1", "")).error?.name).toBe("AuthenticationError");
    expect(await untilStored(top, String((await send("web1", token)).load?.jid), ["web1"])).toEqual({ web1: true });
  });
});

for (const release of matrix<Release>({ full: [...RELEASES], covering: ["3006.29"] })) {
  await describeWithSalt(`the rules of a ${release} top, two Brine relays above its minions`, [release], () => {
    test("hold where the minions are owned", async () => {
      const top = new MasterHost({ software: release, id: "top", settings: { ...TOP_SETTINGS, ...SETTINGS } });
      const upper = brineRelay("upper", top, { order_masters: true });
      const lower = brineRelay("lower", upper);
      const minions = ["web1", "db1"].map((id) => brineMinion(id, lower));
      await top.start();
      await startBelow(await upper.start(), lower);
      await startBelow(lower, ...minions);
      await untilAnswering(top, minions);

      const probe = new Probe();
      const { stdout } = await top.exec([...AS_FRED, "--async", "*1", "cmd.run", probe.command], newHome());
      expect(await untilStored(lower, String(/\d{20}/.exec(stdout)), ["web1"])).toEqual({ web1: "done" });
      await call(lower, ["web1", "db1"], "cmd.run", ["true"]);
      expect(probe.runs).toHaveLength(1);
    });
  });
}

for (const release of matrix<Release>({ full: [...RELEASES], covering: ["3008.4"] })) {
  await describeWithSalt(`the rules of a Brine top, above a ${release} syndic`, [release], () => {
    test("let a job through that takes two rules, and refuse one that they do not cover", async () => {
      const top = await brineTop(SETTINGS).start();
      const relay = await new RelayHost({ software: release, master: top }).start();
      const minions = ["web1", "web2", "db1"].map((id) => brineMinion(id, relay));
      await startAll(minions);
      await untilAnswering(top, minions);

      const ping = (target: string) => top.exec([...AS_FRED, "--out=json", "-L", target, "test.ping"]);
      expect(printedJson(await ping("web1,web2"))).toEqual({ web1: true, web2: true });
      expect((await ping("web1,db1")).stderr).toContain('on "db1"');
    });
  });
}
