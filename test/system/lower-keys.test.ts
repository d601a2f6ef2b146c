import { beforeAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { changeKeysCall } from "../../src/control/keys/procedures.ts";
import { ControlClient } from "../../src/control/socket/client.ts";
import { clock } from "../../src/io/clock.ts";
import { network } from "../../src/io/network.ts";
import { fingerprint } from "../../src/wire/public-key.ts";
import { brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { printedJson, succeeded } from "../support/command.ts";
import { call } from "../support/control.ts";
import { watchBus } from "../support/event-writer.ts";
import { logged, untilLogged } from "../support/logged.ts";
import type { MasterHost } from "../support/master-host.ts";
import { minionPkiDir, newKeyPair } from "../support/minion-identity.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

const [KEY, OTHER_KEY] = [newKeyPair().publicKey, newKeyPair().publicKey];
const fingerOf = (pem: string): string => fingerprint(pem, "sha256");

describeDaemons("brine key at the top of two levels of relays", () => {
  const top = brineTop({
    sharedsecret: "secret",
    external_auth: { sharedsecret: { clerk: [{ "@wheel": ["key.list_all", "key.reject"] }], outsider: ["test.ping"] } },
  });
  const upper = brineRelay("upper", top, { order_masters: true, brine: { keys_from_above: ["accept"] } });
  const lower = brineRelay("lower", upper, {
    auto_accept: false,
    brine: { keys_from_above: ["accept", "reject", "delete"] },
  });
  const newcomer = brineMinion("new", lower);

  const key = (words: string) => top.key(words.split(" "));
  const untilListed = (text: string) => until(text, async () => (await key("-L")).stdout.includes(text));
  const rotations = (master: MasterHost): number => logged(master, "the shared key has changed").length;

  beforeAll(async () => {
    writeFiles(top.pkiDir, { "minions_pre/near": KEY, "minions/twin": KEY });
    writeFiles(upper.pkiDir, { "minions_pre/mid": KEY, "minions/held": KEY, "minions_denied/held": OTHER_KEY });
    writeFiles(lower.pkiDir, { "minions_pre/twin": OTHER_KEY, "minions/a": KEY, "minions/b": KEY });
    await startBelow(await top.start(), upper);
    await startBelow(upper, lower);
    await newcomer.launch();
    await untilListed("  new\n");
  });

  test("-L lists this host's keys as Salt does, then each relay's, then rival keys", async () => {
    const own = "Accepted Keys:\ntwin\nupper\nDenied Keys:\nUnaccepted Keys:\nnear\nRejected Keys:\n";
    expect(await key("-L --here")).toMatchObject({ code: 0, stdout: own });
    expect(await key("-L")).toMatchObject({
      code: 0,
      stderr: "",
      stdout: `${own}At relay upper:
  Accepted Keys:
  held
  lower
  Denied Keys:
  held
  Unaccepted Keys:
  mid
At relay upper/lower:
  Accepted Keys:
  a
  b
  Unaccepted Keys:
  new
  twin
Different keys claim one id:
  twin, accepted here:  ${fingerOf(KEY)}
  twin, unaccepted at upper/lower:  ${fingerOf(OTHER_KEY)}
`,
    });
  });

  test("in JSON, Salt's fields hold only this host's keys", async () => {
    expect(printedJson(await key("-l un --out=json"))).toEqual({
      minions_pre: ["near"],
      relays: {
        upper: { minions_pre: ["mid"], current: true },
        "upper/lower": { minions_pre: ["new", "twin"], current: true },
      },
      conflicts: {
        twin: [
          { relay: null, state: "minions", finger: fingerOf(KEY) },
          { relay: "upper/lower", state: "minions_pre", finger: fingerOf(OTHER_KEY) },
        ],
      },
    });
  });

  test("a lower key has the fingerprint and the PEM that its relay shows", async () => {
    for (const words of ["-f new --out=json", "-p new --out=json"]) {
      const there = printedJson<object>(await lower.key(words.split(" ")));
      expect(printedJson(await key(words))).toEqual({ relays: { "upper/lower": { ...there, current: true } } });
    }
  });

  test("--approve-relay for a key that is accepted only below says where to run it", async () => {
    expect(await key("-y --approve-relay lower")).toMatchObject({
      code: 1,
      stderr: "brine key: lower is accepted at upper; run --approve-relay on that relay\n",
    });
  });

  test("a wildcard stays on this host, and an id with rival keys needs --at", async () => {
    expect(await key("-y -A")).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/\nKey for minion near accepted.\n$/),
      stderr: "brine key: 3 matching keys are left alone at relays; to accept them, add --at upper,upper/lower\n",
    });
    expect(await key("-y -a twin")).toMatchObject({ code: 1, stderr: expect.stringContaining("--at upper/lower") });
    expect([upper.keysIn("minions_pre"), lower.keysIn("minions_pre")]).toEqual([["mid"], ["new", "twin"]]);
  });

  test("an id that is pending only below is accepted there, with its event and a line in the log", async () => {
    using bus = await watchBus(lower);
    const finger = fingerOf(readFileSync(join(minionPkiDir(newcomer), "minion.pub"), "utf8"));
    const { stdout } = succeeded(await top.key(["-y", "-a", "new"], { env: { SUDO_USER: "ada" } }));
    expect(stdout).toEndWith(`  new:  ${finger}\nKey for minion new accepted at upper/lower.\n`);
    expect((await bus.waitFor("salt/key")).data).toMatchObject({ act: "accept", id: "new", result: true });
    const entry = await untilLogged(lower, "changed a key on request");
    expect(entry).toMatchObject({ id: "new", user: "sudo_ada", through: ["upper", "lower"] });
    await untilLogged(newcomer, "uplink connected");
    expect(await call(top, ["new"], "test.ping")).toEqual({ new: true });
  });

  test("a relay that does not allow an act is named, and the others do it", async () => {
    expect(await key("-y -r mid,twin --at *")).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/\nKey for minion twin rejected at upper\/lower.\n$/),
      stderr: expect.stringMatching(/^brine key: cannot reject the key of mid at upper: .*keys_from_above/),
    });
    expect([upper.keysIn("minions_pre"), lower.keysIn("minions_rejected")]).toEqual([["mid"], ["twin"]]);
  });

  test("leave to accept is not leave to replace an accepted key", async () => {
    const outcome = await key("-y -A --include-denied --at upper");
    expect(outcome).toMatchObject({ code: 1, stderr: expect.stringMatching(/held at upper: .*lacks "delete"/) });
    expect(readFileSync(join(upper.pkiDir, "minions/held"), "utf8")).toBe(KEY);
    expect(upper.keysIn("minions")).toEqual(["held", "lower", "mid"]);
  });

  test("a relay acts only on the key that was shown, and a request may be repeated", async () => {
    const client = new ControlClient({ clock, network }, top.sockDir);
    const remove = (pem: string) => {
      const keys = [{ id: "twin", state: "rejected" as const, finger: fingerOf(pem) }];
      const options = { user: "tester", rotate: null, preserve: false };
      return client.call(changeKeysCall("delete"), { path: ["upper", "lower"], keys, ...options });
    };
    expect(await remove(KEY)).toEqual([expect.stringContaining("not the key that was shown")]);
    expect(lower.keysIn("minions_rejected")).toEqual(["twin"]);
    expect([await remove(OTHER_KEY), await remove(OTHER_KEY)]).toEqual([[null], [null]]);
    expect(lower.keysIn("minions_rejected")).toEqual([]);
    client.close();
  });

  test("a delete replaces the shared key of its master, unless told not to", async () => {
    using swarm = await Swarm.start({ port: upper.retPort, minions: 1 });
    succeeded(await upper.key(["-y", "-d", "held", "--rotate-aes-key=False"]));
    // A job for a stock minion waits for a change of key that is due.
    await call(upper, swarm.ids, "test.ping");
    expect([upper.keysIn("minions").includes("held"), rotations(upper)]).toEqual([false, 0]);

    succeeded(await key("-y -d new"));
    await untilLogged(newcomer, "lost the link");
    await untilLogged(lower, "the shared key has changed");
    expect([lower.keysIn("minions"), rotations(lower), rotations(top)]).toEqual([["a", "b"], 1, 0]);
  });

  test("a caller who signs in may do what its wheel rules allow, here and below, under its own name", async () => {
    const as = (name: string, words: string) =>
      key(`--auth sharedsecret --username ${name} --password secret ${words}`);
    expect(await as("outsider", "-L")).toMatchObject({ code: 1, stdout: "" });
    expect(printedJson(await as("clerk", "-l acc --out=json")).minions).toEqual(["near", "twin", "upper"]);
    expect(await as("clerk", "-y -d near")).toMatchObject({ code: 1, stderr: expect.stringContaining("near: ") });
    succeeded(await as("clerk", "-y -r near,a --include-accepted"));
    expect([top.keysIn("minions_rejected"), lower.keysIn("minions_rejected")]).toEqual([["near"], ["a"]]);
    expect(logged(lower, "changed a key").at(-1)).toMatchObject({ id: "a", user: "clerk" });
  });

  test("a relay with more keys than one page holds has them all listed", async () => {
    const ids = Array.from({ length: 5100 }, (_, index) => `many-${index}`);
    writeFiles(upper.pkiDir, Object.fromEntries(ids.map((id) => [`minions_rejected/${id}`, KEY])));
    const listed = async () => (await key("-l rej --at upper")).stdout.match(/many-\d+/g) ?? [];
    await until("the whole list", async () => (await listed()).length >= ids.length);
    expect([...(await listed())]).toEqual(ids.sort());
  });

  test("a relay that is away is named, and its keys are shown as it last reported them", async () => {
    await untilListed("Unaccepted Keys:\n  new\n");
    await lower.stop();
    await untilListed("At relay upper/lower, as it last reported:\n");
    expect(await key("-y -a new")).toMatchObject({ code: 1, stderr: expect.stringContaining("new at upper/lower: ") });
    expect(await key("-p new")).toMatchObject({ code: 1, stderr: expect.stringContaining("at upper/lower: ") });
    expect(await key("-L --at nowhere")).toMatchObject({ code: 1, stderr: expect.stringContaining("no relay below") });
  });

  test("with the master stopped, only this host's keys are in reach", async () => {
    await top.stop();
    expect(Object.keys(printedJson(succeeded(await key("-L --out=json"))))).not.toContain("relays");
    expect(await key("-y -D --at upper")).toMatchObject({ code: 1, stderr: expect.stringContaining("cannot connect") });
    expect(top.keysIn("minions")).toEqual(["twin", "upper"]);
  });
});
