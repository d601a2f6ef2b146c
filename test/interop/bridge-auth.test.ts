import { beforeAll, expect, test } from "bun:test";
import { chmodSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { withBridge } from "../support/bridge.ts";
import { brineMaster, brineMinion, startBelow } from "../support/brine-hosts.ts";
import { askClear } from "../support/clear-request.ts";
import { printedJson, run, succeeded } from "../support/command.ts";
import { untilLogged } from "../support/logged.ts";
import type { MasterHost } from "../support/master-host.ts";
import { RELEASES } from "../support/releases.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { stockProgram } from "../support/stock.ts";
import { describeWithSalt } from "../support/suite.ts";
import { matrix } from "./fleet.ts";

const password = "correct horse";
const USERS = {
  anna: { password, groups: ["ops"] },
  bert: { password, groups: ["ops", "other"] },
  carl: { password },
  dora: { password, groups: ["ops"], acl: ["test.version"] },
  emil: { password, locked: true },
  fay: { password, broken: true },
  gus: { password, acl: "broken" },
};
const RULES = { "ops%": [{ webservers: ["test.echo"] }], anna: ["test.arg"], "*": ["test.ping"] };
const FUNCTIONS = ["test.arg", "test.echo", "test.ping", "test.version"];

async function outcomeOf(master: MasterHost, kwargs: object, fun = "test.ping", tgt = "web1"): Promise<string> {
  const { error } = await askClear(master, { cmd: "publish", tgt, fun, arg: [], user: "x", to: 60, kwargs });
  return error?.message ?? "published";
}

async function allowed(master: MasterHost, kwargs: object): Promise<string[]> {
  const outcomes = await Array.fromAsync(FUNCTIONS, (fun) => outcomeOf(master, kwargs, fun));
  return FUNCTIONS.filter((_, index) => outcomes[index] === "published");
}

const as = (username: string, eauth = "staff") => ({ eauth, username, password });

async function tokenOf(master: MasterHost, credentials: object): Promise<{ token: string }> {
  const { token } = await askClear<{ token: string }>(master, { cmd: "mk_token", ...credentials });
  return { token };
}

for (const release of matrix({ full: [...RELEASES], covering: [RELEASES[0], RELEASES[2]] })) {
  await describeWithSalt(`a site's own auth module on Salt ${release}`, [release], () => {
    const folder = scratchFolder();
    const setUsers = (changed = {}) => writeFiles(folder, { users: JSON.stringify({ ...USERS, ...changed }) });
    const external_auth = { staff: { "^file": join(folder, "users"), ...RULES }, absent: RULES, sharedsecret: RULES };
    const settings = { auth_dirs: [join(import.meta.dir, "site-modules")], external_auth, sharedsecret: password };
    const master = brineMaster(withBridge(release, settings));

    beforeAll(async () => {
      setUsers();
      await startBelow(await master.start(), brineMinion("web1", master), brineMinion("db1", master));
    });

    test("users get the rules of their name and groups, or those of the module's acl", async () => {
      expect(await allowed(master, as("anna"))).toEqual(["test.arg", "test.echo"]);
      expect(await allowed(master, as("bert"))).toEqual(["test.echo", "test.ping"]);
      expect(await allowed(master, as("carl"))).toEqual(["test.ping"]);
      expect(await allowed(master, as("dora"))).toEqual(["test.version"]);
      expect(await outcomeOf(master, as("anna"), "test.echo", "db1")).toContain("no rule lets");
    });

    test("brine exec and salt sign in", async () => {
      const args = ["-a", "staff", "--username", "bert", "--password", password, "-t", "60", "--out=json"];
      const echo = [...args, "web1", "test.echo", "hi"];
      expect(printedJson(succeeded(await master.exec(echo)))).toEqual({ web1: "hi" });
      expect(printedJson(succeeded(await master.stock(release, "salt", echo)))).toEqual({ web1: "hi" });
    });

    test("nobody gets in by a wrong or empty password, a locked account or a module that fails", async () => {
      const wrong = [{ ...as("anna"), password: "guess" }, { ...as("anna"), password: "" }, as("emil"), as("nobody")];
      const tried = [...wrong, as("fay"), as("anna", "absent"), as("gus")];
      expect(await Promise.all(tried.map((each) => outcomeOf(master, each)))).toEqual([
        ...wrong.map(() => expect.stringContaining("the user name or the password is wrong")),
        expect.stringContaining("the password could not be checked"),
        expect.stringContaining("the password could not be checked"),
        expect.stringContaining('the rules for "gus" could not be had'),
      ]);
      expect(await askClear<string>(master, { cmd: "mk_token", ...as("emil") })).toBe("");
      await master.restartInPlace();
      await untilLogged(master, "could not check a user's password", 2);
      expect(master.log()).toContain("the directory choked on <password>");
      expect(master.log()).toContain("absent.auth");
      expect(master.log()).not.toContain(password);
    });

    test("a token keeps its groups, and asks for the module's acl anew unless keep_acl_in_token is on", async () => {
      const [bert, dora] = [await tokenOf(master, as("bert")), await tokenOf(master, as("dora"))];
      setUsers({ dora: { password, acl: ["test.arg"] } });
      expect(await allowed(master, bert)).toEqual(["test.echo", "test.ping"]);
      expect(await allowed(master, dora)).toEqual(["test.arg"]);

      master.configure("master", { keep_acl_in_token: true });
      await master.restartInPlace();
      const kept = await tokenOf(master, as("dora"));
      setUsers();
      expect(await allowed(master, kept)).toEqual(["test.arg"]);
      expect(await allowed(master, dora)).toEqual(["test.version"]);
    });

    test("eauth_acl_module gives the rules of a built-in module's users too, and tokens expire", async () => {
      expect(await allowed(master, as("dora", "sharedsecret"))).toEqual(["test.ping"]);
      master.configure("master", { eauth_acl_module: "staff", token_expire: 0 });
      await master.restartInPlace();
      expect(await allowed(master, as("dora", "sharedsecret"))).toEqual(["test.version"]);
      expect(await outcomeOf(master, await tokenOf(master, as("carl")))).toContain("unknown or has expired");
    });
  });
}

/** PAM is asked in a mount namespace of its own, where these files stand in for the host's. */
function pamPython(): string {
  const folder = scratchFolder();
  const hash = Bun.password.hashSync(password, { algorithm: "bcrypt", cost: 4 });
  const accounts = { root: `${hash}:20000:0:::::`, locked: `!${hash}:20000:0:::::`, expired: `${hash}:20000:0::::1:` };
  const lines = (line: (name: string, shadow: string) => string) =>
    Object.entries(accounts).reduce((text, account) => `${text}${line(...account)}\n`, "");
  const mounts = ["pam.d", "passwd", "shadow"].map((name) => `mount --bind ${folder}/${name} /etc/${name}`);
  const inside = `${mounts.join(" && ")} && exec ${stockProgram("3008.4", "python")} "$@"`;
  writeFiles(folder, {
    "pam.d/login": "auth required pam_unix.so nodelay\naccount required pam_unix.so\n",
    passwd: lines((name) => `${name}:x:0:0::/:/bin/sh`),
    shadow: lines((name, shadow) => `${name}:${shadow}`),
    python: `#!/bin/sh\nexec unshare -rm sh -c '${inside}' sh "$@"\n`,
  });
  chmodSync(join(folder, "python"), 0o755);
  return join(folder, "python");
}

const probe = "test -d /etc/pam.d && unshare -rm mount --bind /etc/passwd /etc/shadow";
const hasNamespaces = (await run(["sh", "-c", probe])).code === 0;

await describeWithSalt("PAM", ["3008.4"], () => {
  test.skipIf(!hasNamespaces)("pam_unix lets a user in with their groups, but no locked or expired one", async () => {
    const group = /^([^:]+):[^:]*:0:/m.exec(readFileSync("/etc/group", "utf8"))?.[1];
    const external_auth = { pam: { [`${group}%`]: ["test.echo"], "*": ["test.ping"] } };
    const master = brineMaster(withBridge("3008.4", { external_auth, "auth.pam.python": pamPython() }));
    await startBelow(await master.start(), brineMinion("web1", master));
    expect(await allowed(master, as("root", "pam"))).toEqual(["test.echo", "test.ping"]);
    const refused = [{ ...as("root", "pam"), password: "guess" }, as("locked", "pam"), as("expired", "pam")];
    for (const outcome of await Promise.all(refused.map((each) => outcomeOf(master, each)))) {
      expect(outcome).toContain("the user name or the password is wrong");
    }
  });
});
