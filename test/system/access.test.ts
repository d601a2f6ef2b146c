import { beforeAll, describe, expect, test } from "bun:test";
import { chmodSync, mkdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { ControlClient } from "../../src/control/socket/client.ts";
import { GUEST_REQUEST_BYTES_MAX, guestSocket, type Request } from "../../src/control/socket/protocol.ts";
import { clock } from "../../src/io/clock.ts";
import { network } from "../../src/io/network.ts";
import type { Credentials } from "../../src/jobs/access/credentials.ts";
import { jidMaker } from "../../src/jobs/jids.ts";
import { withLength } from "../../src/wire/frames.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { askClear } from "../support/clear-request.ts";
import { printedJson, type RunOptions, run, succeeded } from "../support/command.ts";
import { call, publish, storedReturns, untilStored } from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import { BRINE } from "../support/host.ts";
import { brineAsNobody, canBecomeNobody, NEEDS_ROOT, NOBODY_UID } from "../support/nobody.ts";
import { Probe } from "../support/probe.ts";
import { RawSocket } from "../support/raw-socket.ts";
import { scratchFolder, writeFiles } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

const SECRET = "the-shared-secret";
const WEBS = { "web-near": true, "web-deep": true };

describeDaemons("access rules at the top of two relays", () => {
  const folder = scratchFolder();
  const webRules = [{ "N@webs": ["test.ping", "cmd.run"] }];
  const top = brineTop({
    timeout: 600,
    nodegroups: { webs: "web-*" },
    publisher_acl: { nobody: webRules, "fred|anna": webRules },
    publisher_acl_blacklist: { users: ["mallory"], modules: ["cmd.shell"] },
    sudo_acl: true,
    sharedsecret: SECRET,
    external_auth: {
      sharedsecret: {
        fred: webRules,
        grainy: [{ "G@role:web": ["test.ping"] }],
        branch: [{ "B@lower": ["test.ping"] }],
        echo: [{ "*": [{ "test.echo": { args: ["hello$"] } }] }],
        watcher: [{ "@runner": ["manage.status"] }],
        "auditor|mallory": ["test.*", "@jobs"],
      },
      file: { "^filename": join(folder, "users"), fred: webRules },
    },
  });
  const upper = brineRelay("upper", top, {
    order_masters: true,
    publisher_acl_blacklist: { modules: ["test.version"] },
  });
  const lower = brineRelay("lower", upper);
  const newJid = jidMaker(clock);

  const as = (username: string, password = SECRET) => ({ eauth: "sharedsecret", username, password });
  const flagsOf = (name: string): string[] => ["-a", "sharedsecret", "--username", name, "--password", SECRET];
  const exec = (name: string, args: string[]) => top.exec([...flagsOf(name), "--out=json", ...args]);

  function ask(credentials: Credentials, request: Request): Promise<unknown> {
    const client = new ControlClient({ clock, network }, top.sockDir, { credentials });
    return client.ask(() => request).finally(() => client.close());
  }

  async function start(credentials: Credentials, job: object, jid = newJid()): Promise<string> {
    const load = pack({ fun: "test.ping", arg: [], tgt: "web-*", ...job });
    return (await ask(credentials, { cmd: "publish", jid, load, within_ms: 60_000, sent_at: clock.now() })) as string;
  }

  beforeAll(async () => {
    writeFiles(folder, { users: "fred:from-the-file\n" });
    mkdirSync(top.sockDir, { recursive: true });
    chmodSync(top.sockDir, 0o750);
    // As a master that once ran as `nobody` leaves them. That user must not be handed root's key.
    writeFiles(top.cacheDir, { ".root_key": "k".repeat(76), ".nobody_key": "k".repeat(76) });
    for (const name of [".root_key", ".nobody_key"]) chmodSync(join(top.cacheDir, name), 0o600);
    const minions = (place: string, master: typeof top) =>
      ["web", "db"].map((role) => brineMinion(`${role}-${place}`, master, { grains: { role } }));
    await startBelow(await top.start(), upper, ...minions("near", top));
    await startBelow(upper, lower);
    await startBelow(lower, ...minions("deep", lower));
  });

  test("a job within the rules runs, and its caller's name reaches the minions and every record", async () => {
    using topBus = await watchBus(top);
    using lowerBus = await watchBus(lower);
    expect(printedJson(succeeded(await exec("fred", ["web-*", "test.ping"])))).toEqual(WEBS);

    for (const bus of [topBus, lowerBus]) {
      const { data } = await until("the job's event", () => bus.tagged(/^salt\/job\/\d+\/new$/)[0]);
      expect(data.user).toBe("fred");
      expect(JSON.stringify(bus.tagged(/./))).not.toContain(SECRET);
    }
    const jid = String(topBus.tagged(/^salt\/job\/\d+\/new$/)[0]?.data.jid);
    expect((await storedReturns(top, jid))?.["web-deep"]).toMatchObject({ user: "fred" });
    for (const master of [top, upper, lower]) {
      expect(printedJson(await master.runner(["--out=json", "jobs.list_job", jid]))).toMatchObject({ User: "fred" });
    }
  });

  test.each(["db-near", "db-deep"])("a job that would also reach %s is refused whole", async (id) => {
    const probe = new Probe();
    const { code, stderr } = await exec("fred", ["-L", `web-near,web-deep,${id}`, "cmd.run", probe.command]);
    expect(stderr).toContain(`no rule lets "fred" run "cmd.run" on "${id}"`);
    expect(code).not.toBe(0);
    await call(top, ["web-near", "web-deep", id], "cmd.run", ["true"]);
    expect(probe.runs).toEqual([]);
  });

  test("a rule on grains is judged by the master that has them", async () => {
    const jid = await start(as("grainy"), { tgt: "role:web", tgt_type: "grain" });
    expect(await untilStored(top, jid, Object.keys(WEBS))).toEqual(WEBS);
    await expect(start(as("grainy"), { tgt: "*" })).rejects.toThrow('on "db-deep", "db-near"');
  });

  test("a rule can name everything behind a relay", async () => {
    const jid = await start(as("branch"), { tgt: "db-deep" });
    expect(await untilStored(top, jid, ["db-deep"])).toEqual({ "db-deep": true });
    await expect(start(as("branch"), { tgt: "db-*" })).rejects.toThrow('on "db-near"');
  });

  test("a batch is held to the same rules", async () => {
    expect(printedJson(succeeded(await exec("fred", ["-b", "1", "web-*", "test.ping"])))).toEqual(WEBS);
    expect((await exec("fred", ["-b", "1", "*-deep", "test.ping"])).stderr).toContain('on "db-deep"');
  });

  test("brine tree needs a rule for a runner that shows who is up", async () => {
    const tree = (name: string) => run([...BRINE, "tree", "-c", top.configDir, ...flagsOf(name)]);
    expect(succeeded(await tree("watcher")).stdout).toContain("lower");
    const refusal = 'no rule lets "fred" run manage.present, manage.status, manage.up, manage.down or manage.versions';
    expect(await tree("fred")).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining(refusal) });
  });

  test("a rule on arguments holds", async () => {
    const job = { tgt: "db-deep", fun: "test.echo" };
    const jid = await start(as("echo"), { ...job, arg: ["hello"] });
    expect(await untilStored(top, jid, ["db-deep"])).toEqual({ "db-deep": "hello" });
    await expect(start(as("echo"), { ...job, arg: ["hello!"] })).rejects.toThrow("with these arguments");
    await expect(start(as("grainy"), job)).rejects.toThrow(/no rule lets "grainy" run "test.echo"$/);
  });

  // biome-ignore format: a table
  test.each<[string, Credentials, object, string]>([
    ["a wrong password", as("fred", "guess"), {}, "the user name or the password is wrong"],
    ["another module's password", { ...as("fred"), eauth: "file" }, {}, "the user name or the password is wrong"],
    ["a made-up token", { token: "abc" }, {}, "the token is unknown"],
    ["a user without rules", as("stranger"), {}, 'no rules for "stranger"'],
    ["a function without a rule, on no minion at all", as("fred"), { tgt: "nobody", fun: "test.echo" }, "no rule lets"],
    ["rules of the caller's own", as("fred"), { tgt: "*", auth_list: [".*"] }, "no rule lets"],
    ["a returner", as("fred"), { ret: "smtp" }, "may not set ret"],
    ["a user on the blacklist", as("mallory"), {}, 'publisher_acl_blacklist names the user "mallory"'],
  ])("%s is refused", async (_what, credentials, job, message) => {
    await expect(start(credentials, job)).rejects.toThrow(message);
  });

  test("the blacklist binds root too, and a relay's own binds jobs from above", async () => {
    await expect(publish(top, "*", "cmd.shell", ["true"])).rejects.toThrow(
      'the job was refused: publisher_acl_blacklist names "cmd.shell"',
    );
    expect(printedJson(await top.exec(["--out=json", "web-*", "test.version"]))).toEqual({
      "web-near": expect.stringContaining("brine"),
      "web-deep": expect.stringContaining("Not permitted"),
    });
    await expect(start(as("auditor"), { fun: "test.version" })).rejects.toThrow('on "web-deep"');
  });

  test.skipIf(process.getuid?.() !== 0)(
    "with sudo_acl, sudo gives a user only their own rules (needs root)",
    async () => {
      const sudo = (SUDO_USER: string, target: string) => top.exec([target, "test.ping"], { env: { SUDO_USER } });
      expect((await sudo("anna", "web-deep")).code).toBe(0);
      expect((await sudo("anna", "db-deep")).stderr).toContain('no rule lets "sudo_anna"');
      expect((await sudo("stranger", "web-deep")).stderr).toContain('no rules for "stranger"');
    },
  );

  test("a caller reaches only their own jobs, unless a runner rule allows more", async () => {
    const [own, roots] = [await start(as("fred"), {}), await publish(top, "db-near", "test.ping")];
    const namesake = { eauth: "file", username: "fred", password: "from-the-file" };
    const readers = (jid: string): Request[] => [
      { cmd: "follow", jid, cursor: 0, wait_ms: 0 },
      { cmd: "lookup", jid, after: "" },
      { cmd: "call", name: "jobs.explain", args: { jid, relay: "upper" } },
    ];
    for (const request of readers(own)) expect(await ask(as("fred"), request)).not.toBeNull();
    for (const request of readers(own)) await expect(ask(namesake, request)).rejects.toThrow("has no job");
    for (const request of readers(roots)) await expect(ask(as("fred"), request)).rejects.toThrow("has no job");
    for (const request of readers(roots)) expect(await ask(as("auditor"), request)).not.toBeNull();

    expect(await start(as("fred"), { fun: "saltutil.find_job", arg: [own] })).toBeString();
    await expect(start(as("fred"), { fun: "saltutil.find_job", arg: [roots] })).rejects.toThrow("no rule lets");
    expect(await start(as("fred"), {}, own)).toBe(own);
    await expect(start(as("fred"), {}, roots)).rejects.toThrow("another caller's");
    await expect(start(as("fred"), {}, `${roots}_0123abcd`)).rejects.toThrow("may not choose the jid");
  });

  test("a runner needs a rule, unless it looks up the caller's own job", async () => {
    const lookUp = (jid: string) => top.runner([...flagsOf("fred"), "--out=json", "jobs.lookup_jid", jid]);
    const own = await start(as("fred"), {});
    await untilStored(top, own, Object.keys(WEBS));
    expect(printedJson(await lookUp(own))).toEqual(WEBS);
    expect((await lookUp(await publish(top, "db-near", "test.ping"))).stderr).toContain("no rule lets");

    expect((await top.runner([...flagsOf("auditor"), "jobs.list_jobs"])).code).toBe(0);
    const { code, stderr } = await top.runner([...flagsOf("fred"), "jobs.list_jobs"]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('no rule lets "fred" run') });
    await expect(ask(as("auditor"), { cmd: "status" })).rejects.toThrow("run brine.status");
  });

  test("wrong passwords are tried only a few at a time", async () => {
    const guess = (password: string) => askClear(top, { cmd: "publish", kwargs: as("fred", password) });
    await until("a guess to be turned away unchecked", async () => {
      const replies = await Promise.all(Array.from({ length: 40 }, (_, index) => guess(`guess-${index}`)));
      return replies.some(({ error }) => error?.message.includes("too many sign-ins"));
    });
    expect(await start(as("fred"), {})).toBeString();
  });

  test("a guest gets only so many connections, and small requests", async () => {
    const connect = () => RawSocket.connect(guestSocket(top.sockDir));
    const sockets: RawSocket[] = [];
    while (sockets.length < 65) sockets.push(await connect());
    await sockets.pop()?.untilClosed();
    expect(sockets.every(({ open }) => open)).toBe(true);
    sockets[0]?.send(withLength(Buffer.alloc(GUEST_REQUEST_BYTES_MAX + 1)));
    await sockets[0]?.untilClosed();
    for (const { pipe } of sockets) pipe.close();
  });

  describe.skipIf(!canBecomeNobody)(`a user named in publisher_acl ${NEEDS_ROOT}`, () => {
    test("runs what their rules allow, and nothing else", async () => {
      const exec = (...args: string[]) => brineAsNobody(top, "exec", ["--out=json", ...args, "test.ping"]);
      expect(printedJson(succeeded(await exec("web-*")))).toEqual(WEBS);
      expect((await exec("*")).stderr).toContain('no rule lets "nobody" run "test.ping" on "db-deep", "db-near"');
      expect((await brineAsNobody(upper, "exec", ["*", "test.ping"])).stderr).toContain("only the master's user may");
    });

    test("can sign in as another, and then needs no flags", async () => {
      succeeded(await brineAsNobody(top, "exec", [...flagsOf("auditor"), "-T", "db-deep", "test.ping"]));
      succeeded(await brineAsNobody(top, "exec", ["db-deep", "test.ping"]));
    });

    test("has a key for the salt command, which counts whatever name comes with it", async () => {
      const path = join(top.cacheDir, ".nobody_key");
      expect(statSync(path)).toMatchObject({ uid: NOBODY_UID, mode: 0o100600 });
      expect(readFileSync(path)).not.toEqual(readFileSync(join(top.cacheDir, ".root_key")));
      expect(statSync(top.eventSocket).mode & 0o777).toBe(0o660);
      const job = { cmd: "publish", fun: "test.ping", arg: [], user: "root", key: readFileSync(path, "utf8"), to: 60 };
      expect((await askClear(top, { ...job, tgt: "db-deep" })).error?.name).toBe("AuthorizationError");
      const jid = String((await askClear(top, { ...job, tgt: "web-deep" })).load?.jid);
      await untilStored(top, jid, ["web-deep"]);
      expect((await storedReturns(top, jid))?.["web-deep"]).toMatchObject({ user: "nobody" });
    });
  });

  test("a relay that is away does not hide the minions that a rule leaves out", async () => {
    await lower.stop();
    await until("the top to miss the relay", async () => {
      const { stdout } = await top.exec(["-t", "1", "web-deep", "test.ping"]);
      return stdout.includes("unreachable");
    });
    await expect(start(as("fred"), { tgt: "*-deep" })).rejects.toThrow('on "db-deep"');
    expect(await start(as("fred"), {})).toBeString();
  });

  test("a token outlives a restart, follows the rules of the day, and ends with its password or its time", async () => {
    const home: RunOptions = { env: { HOME: folder, XDG_CONFIG_HOME: folder } };
    const ping = (target: string, ...flags: string[]) => top.exec(["-a", "file", ...flags, target, "test.ping"], home);
    const signIn = ["-T", "--username", "fred", "--password"];
    succeeded(await ping("web-near", ...signIn, "from-the-file"));
    const token = readFileSync(join(folder, "salt_token"), "utf8");
    expect(statSync(join(folder, "salt_token")).mode & 0o777).toBe(0o600);

    await top.stop();
    for (const name of new Bun.Glob("**").scanSync({ cwd: top.root, dot: true, absolute: true })) {
      if (name.startsWith(top.configDir)) continue;
      for (const secret of [token, SECRET, "from-the-file"]) expect(readFileSync(name).includes(secret)).toBe(false);
    }
    const file = { "^filename": join(folder, "users"), fred: [{ "db-near": ["test.ping"] }] };
    top.configure("master", { external_auth: { file }, token_expire: 0 });
    await top.start();
    expect(await start({ token }, { tgt: "db-near" })).toBeString();
    await expect(start({ token }, { tgt: "web-near" })).rejects.toThrow("no rule lets");

    writeFiles(folder, { users: "fred:another\n" });
    await expect(start({ token }, { tgt: "db-near" })).rejects.toThrow("the token is unknown or has expired");
    expect((await ping("db-near", ...signIn, "another")).stderr).toContain("the token is unknown or has expired");
  });
});
