import { beforeAll, expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { version } from "../../package.json";
import { fingerprint } from "../../src/wire/public-key.ts";
import { addressOf, brineMinion, brineRelay, brineTop, killHard, startBelow } from "../support/brine-hosts.ts";
import { call, untilStatus, untilWarned } from "../support/control.ts";
import { untilLogged } from "../support/logged.ts";
import { newKeyPair } from "../support/minion-identity.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";
import { untilMapped, untilShown } from "../support/tree.ts";

const ISO_TIME = expect.stringMatching(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$/);

describeDaemons("brine tree, through two levels of relays", () => {
  const top = brineTop();
  const upper = brineRelay("upper", top, {
    order_masters: true,
    auto_accept: false,
    brine: { relays: { lower: ["*"] } },
  });
  const lower = brineRelay("lower", upper);
  const [shallow, deep] = [brineMinion("shallow", upper), brineMinion("deep", lower)];

  async function tree(...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await top.brine("tree", args);
    expect({ code, stderr }).toEqual({ code: 0, stderr: "" });
    return stdout;
  }
  const json = async (...args: string[]) => JSON.parse(await tree("--out=json", ...args));

  beforeAll(async () => {
    upper.preAccept(lower, shallow);
    writeFiles(upper.pkiDir, { "minions_pre/stranger": newKeyPair().publicKey });
    await startBelow(await top.start(), upper);
    await startBelow(upper, lower, shallow);
    await startBelow(lower, deep);
    await untilMapped(top, "upper/shallow up", "upper/lower/deep up");
  });

  test("shows each level, as JSON and as a drawing", async () => {
    await untilShown(
      top,
      "upper/lower",
      ({ map, health }) => map === "current" && health?.uplinks[0]?.queue.items === 0,
    );
    const { masters, ...rest } = await json();
    expect(rest).toEqual({ conflicts: [], conflicts_unlisted: 0 });
    expect(masters).toMatchObject([{ id: null, path: [] }, { id: "upper", keys: { accepted: 2, pending: 1 } }, {}]);
    const queue = { items: 0, bytes: 0, limit: 2 ** 31, lag_ms: 0, set_aside: 0 };
    expect(masters[2]).toEqual({
      id: "lower",
      path: ["upper", "lower"],
      link: { state: "up", since: ISO_TIME, cause: null },
      software: "brine",
      version,
      link_version: 3,
      map: "current",
      minions: { up: 1, down: 0, unknown: 0 },
      last_known: null,
      out_of_scope: 0,
      keys: { accepted: 1, pending: 0, rejected: 0, denied: 0, unlisted: 0 },
      health: {
        uplinks: [{ master: expect.any(String), state: "brine", cause: null, queue }],
        waiting_relays: [],
        as_of: ISO_TIME,
        live: true,
      },
      health_error: null,
    });
    expect(await tree()).toMatch(
      /^└─ upper +up .* brine \S+ +1 +0 +0 +1 .*\n {3}└─ lower +up .*\ntotal +2 +0 +0 +1\n$/m,
    );
    expect((await upper.brine("tree")).stdout).toMatch(/^Above: .* up, brine\n\nMASTER .*\nupper .*\n└─ lower /);
  });

  test("lists minions by state and by glob, with since when and why", async () => {
    await deep.stop();
    await untilMapped(top, "upper/shallow up", "upper/lower/deep down");
    const paths = [["upper", "lower"]];
    const down = { id: "deep", state: "down", since: ISO_TIME, cause: expect.any(String), paths, conflict: false };
    expect(await json("--state=down")).toEqual({ minions: [down] });
    expect(await tree("sh*")).toMatch(/^MINION +STATE +SINCE +AT +WHY\nshallow +up +\S+Z +upper\n$/);
    expect(await top.brine("tree", ["--state=gone"])).toMatchObject({ code: 64 });
    await deep.start();
  });

  test("a minion that has just been accepted is reached by its id", async () => {
    const fresh = await brineMinion("fresh", lower).start();
    await untilMapped(top, "upper/shallow up", "upper/lower/deep up", "upper/lower/fresh up");
    expect(await call(top, ["fresh"], "test.ping")).toEqual({ fresh: true });
    await fresh.stop();
    await lower.key(["-y", "-d", "fresh"]);
    await untilMapped(top, "upper/shallow up", "upper/lower/deep up");
  });

  test("a relay that is not approved is told why, and shown as waiting", async () => {
    const eager = brineRelay("eager", upper);
    upper.preAccept(eager);
    await eager.launch();
    const cause = "the master refuses this relay: its key is not approved as a relay";
    await untilStatus(eager, "why it is refused", ({ uplinks }) => uplinks[0]?.cause === cause);
    expect(await untilLogged(eager, "cannot join a master")).toMatchObject({ cause });
    expect(await tree()).toContain("waiting for approval as a relay: eager\n");
    await eager.stop();
    await upper.key(["-y", "-d", "eager"]);
  });

  test("a key at the top that claims a lower minion's id is reported", async () => {
    const { publicKey } = newKeyPair();
    writeFiles(top.pkiDir, { "minions/deep": publicKey });
    await untilWarned(top, "different keys claim one id");
    const real = readFileSync(join(lower.pkiDir, "minions/deep"), "utf8");
    const claims = [
      { path: [], finger: fingerprint(publicKey, "sha256") },
      { path: ["upper", "lower"], finger: fingerprint(real, "sha256") },
    ];
    expect((await json()).conflicts).toEqual([{ id: "deep", claims }]);
    expect(await tree()).toContain(`Different keys claim the id deep:\n  this master  ${claims[0]?.finger}\n`);
    await top.key(["-y", "-d", "deep"]);
    await untilMapped(top, "upper/shallow up", "upper/lower/deep up");
  });

  test("a relay that cannot deliver shows its queue, its lag and why", async () => {
    lower.configure("master", { syndic_master: [addressOf(upper), addressOf(brineTop())] });
    await lower.restart();
    await untilMapped(top, "upper/shallow up", "upper/lower/deep up");
    await call(lower, ["deep"], "test.ping");
    const { health } = await untilShown(top, "upper/lower", ({ health }) => health?.uplinks[1]?.queue.lag_ms);
    expect(health?.uplinks[1]).toMatchObject({ state: "connecting", cause: expect.any(String) });
    expect(await tree()).toMatch(/lower .* \d+ \([\d.]+ \w+\) +\d+ \w+\n +not connected to 127\.0\.0\.1:\d+: /);
  });

  test("an unreachable relay shows what was last known, also after a restart", async () => {
    await killHard(upper);
    await untilMapped(top, "upper/shallow unknown", "upper/lower/deep unknown");
    expect(await tree()).toMatch(/upper +down .*\n.*\n.*last known: 1 up, 0 down\n.*queue and lag are from /);
    await top.restart();
    const known = { map: "last_known", minions: { unknown: 1 }, last_known: { up: 1 }, version };
    expect((await json()).masters).toMatchObject([{}, known, { ...known, link: { state: "unknown" } }]);
    await upper.start();
    await untilMapped(top, "upper/shallow up", "upper/lower/deep up");
  });
});
