import { beforeAll, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { brineMaster, brineMinion, brineRelay, brineTop, killHard, startBelow } from "../support/brine-hosts.ts";
import { call, publish, untilStored, warningCount } from "../support/control.ts";
import { EventWriter } from "../support/event-writer.ts";
import { logged, untilLogged } from "../support/logged.ts";
import type { MasterHost } from "../support/master-host.ts";
import { Reactions, ruleStatus, untilRule } from "../support/reactions.ts";
import { RelayHost } from "../support/relay-host.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";
import { olderLink } from "../support/tree.ts";
import { until } from "../support/until.ts";

async function fire(master: MasterHost, tag: string, ...events: Record<string, unknown>[]): Promise<void> {
  const writer = await EventWriter.connect(master);
  for (const data of events) writer.fire(tag, data);
}

const numbered = (count: number) => Array.from({ length: count }, (_, n) => ({ n }));
const whenEchoed = (word: string, reaction: string): string =>
  `{% if data['fun'] == 'test.echo' and data['return'].startswith('${word}') %}\n${reaction}{% endif %}\n`;

describeDaemons("a reactor with no Salt", () => {
  const site = new Reactions();
  const rules = {
    "plain/*": site.file("plain.sls", site.noting("plain", "{{ tag }} {{ data['n'] }}")),
    "saved/*": [join(site.folder, "saved/*.sls"), "salt://react/served.sls"],
    edited: site.file("edited.sls", site.noting("edited", "before")),
    text: site.file(
      "text.sls",
      "say:\n  local.test.echo:\n    - tgt: web\n    - args:\n      - text: {{ data['text'] | json }}\n",
    ),
    "*/mixed": [
      site.file("broken.sls", "x: {{ 1 +"),
      "/no/such.sls",
      site.file("sound.sls", site.noting("mixed", "ran")),
    ],
    caller: site.file("caller.sls", "x:\n  caller.test.ping: []\n"),
    salty: site.file("salty.sls", "x:\n  runner.state.orchestrate:\n    - mods: a\n"),
    runner: site.file("runner.sls", "x:\n  runner.manage.present: []\n"),
    "salt/run/*": site.file("run.sls", site.noting("run", "ran")),
    "salt/auth": site.file(
      "auth.sls",
      "{% if data['act'] == 'pend' and data['id'] != 'stranger' %}\nx:\n  wheel.key.accept:\n    - match: {{ data['id'] }}\n{% endif %}\n",
    ),
    "salt/job/*/ret/web": site.file("ret.sls", whenEchoed("count", site.noting("returns", "{{ data['return'] }}"))),
    "salt/job/*/ret/w*": site.file(
      "loop.sls",
      whenEchoed("loop", "x:\n  local.test.echo:\n    - tgt: web\n    - arg: [loop]\n"),
    ),
    "salt/job/*/new": site.file(
      "new.sls",
      `{% if data['arg'] == ['announce'] %}\n${site.noting("new", "{{ data['minions'][0] }} {{ data['user'] }}")}{% endif %}\n`,
    ),
    echo: site.file("echo.sls", "x:\n  local.test.echo:\n    - tgt: web\n    - arg: [echo]\n"),
    flood: site.file("flood.sls", "{% for _ in range(20000) %}{% endfor %}"),
  };
  const reactor = Object.entries(rules).map(([tag, files]) => ({ [tag]: files }));
  const master = brineMaster({ reactor, auto_accept: false, reactor_worker_hwm: 300 });
  const web = brineMinion("web", master);

  beforeAll(async () => {
    await master.start();
    await startBelow(master, web);
  });

  test("wheel.key.accept lets in the minions that the file chooses, and no other", async () => {
    const stranger = await brineMinion("stranger", master).launch();
    await until("its key", () => master.keysIn("minions_pre").includes("stranger"));
    await untilRule(master, "salt/auth", ({ queued }) => queued === 0);
    await stranger.stop();
    expect(master.keysIn("minions")).toEqual(["web"]);
  });

  test("an honest burst fires once for each event", async () => {
    await fire(master, "plain/a", ...numbered(150));
    const expected = numbered(150).map(({ n }) => `plain/a ${n}`);
    expect(await site.untilLines("plain", 150)).toEqual(expected.sort());
    expect(await ruleStatus(master, "plain/*")).toEqual({ fired: 150, failed: 0, dropped: 0, loops: 0, queued: 0 });
  });

  test("globbed and salt:// files run, however they were saved", async () => {
    const text = (name: string) => site.noting("saved", name).replace("note_", `${name}_`);
    site.file("saved/crlf.sls", text("crlf").replaceAll("\n", "\r\n"));
    site.file("saved/bom.sls", `\uFEFF${text("bom")}`);
    site.file("saved/unended.sls", text("unended").trimEnd());
    site.file("saved/empty.sls", "");
    site.file("saved/comments.sls", "# nothing\n");
    site.file("saved/.hidden.sls", text("hidden"));
    writeFiles(master.fileRoot, { "react/served.sls": text("served") });
    await fire(master, "saved/now", {});
    expect(await site.untilLines("saved", 4)).toEqual(["bom", "crlf", "served", "unended"]);
    expect(await ruleStatus(master, "saved/*")).toMatchObject({ fired: 1, failed: 0 });
  });

  test("an edit is seen by the next event", async () => {
    await fire(master, "edited", {});
    await site.untilLines("edited", 1);
    site.file("edited.sls", site.noting("edited", "behind"));
    await fire(master, "edited", {});
    expect(await site.untilLines("edited", 2)).toEqual(["before", "behind"]);
  });

  test("an event's data stays data", async () => {
    using bus = await master.events();
    const text = "{{ 6 * 7 }} {% include '/etc/passwd' %}";
    await fire(master, "text", { text });
    await until("the return", () => bus.tagged(/\/ret\/web$/).some(({ data }) => data.return === text));
  });

  test("a file that is broken or missing is named, and the others act", async () => {
    await fire(master, "a/mixed", {});
    expect(await site.untilLines("mixed", 1)).toEqual(["ran"]);
    expect(await ruleStatus(master, "*/mixed")).toMatchObject({ fired: 1, failed: 2 });
    expect(logged(master, "a reaction to */mixed failed")[0]?.cause).toContain("broken.sls, line 1");
  });

  test.each([
    ["caller", "use runner.salt.cmd"],
    ["salty", 'the runner "state.orchestrate" needs Salt on this host'],
  ])("%s is refused by name", async (tag, cause) => {
    await fire(master, tag, {});
    expect((await untilLogged(master, `a reaction to ${tag} failed`)).cause).toContain(cause);
  });

  test("a runner fires Salt's events, and only another user's set off a rule", async () => {
    using bus = await master.events();
    await fire(master, "runner", {});
    const { data } = await bus.waitFor(/^salt\/run\/\d+\/ret$/);
    expect(data).toMatchObject({ fun: "runner.manage.present", user: "Reactor", return: ["web"], success: true });
    expect(bus.tagged(`salt/run/${data.jid}/new`)).toHaveLength(1);
    const [jid = ""] = /\d{20}/.exec((await master.runner(["--async", "manage.present"])).stderr) ?? [];
    await site.untilLines("run", 2);
    expect(await untilRule(master, "salt/run/*", ({ queued }) => queued === 0)).toMatchObject({ fired: 2 });
    expect((await master.runner(["jobs.lookup_jid", jid])).stdout).toMatch(/return:\s+- web/);
  });

  test("a job's own event has its minions", async () => {
    await call(master, ["web"], "test.echo", ["announce"]);
    expect(await site.untilLines("new", 1)).toEqual(["web tester"]);
  });

  test("a job that sets itself off is cut, and the loop is named", async () => {
    await call(master, ["web"], "test.echo", ["loop"]);
    expect((await untilLogged(master, "cut a loop")).loop).toBe("salt/job/*/ret/w* (x) -> salt/job/*/ret/w* (x)");
    expect(await ruleStatus(master, "salt/job/*/ret/w*")).toMatchObject({ fired: 10, loops: 1 });
  });

  test("a loop whose events bear no trace of their cause is cut too", async () => {
    using bus = await master.events();
    using writer = await EventWriter.connect(master);
    bus.onEvent = ({ data }) => data.return === "echo" && writer.fire("echo");
    writer.fire("echo");
    expect(await untilRule(master, "echo", ({ loops }) => loops > 0)).toMatchObject({
      loops: 1,
      queued: 0,
      dropped: 0,
    });
  });

  test("a full queue drops and counts its own events, and another rule goes on", async () => {
    using writer = await EventWriter.connect(master);
    for (const data of numbered(3000)) writer.fire("flood", data);
    writer.fire("edited", {});
    await site.untilLines("edited", 3);
    const { dropped } = await untilRule(master, "flood", ({ queued }) => queued === 0);
    expect(dropped).toBeGreaterThan(0);
    expect(await warningCount(master, "dropped events that a reactor rule")).toBe(dropped);
  });

  test("a restart in place keeps the events that wait", async () => {
    const gate = "{% for _ in range(100000) %}{% endfor %}\n";
    site.file("plain.sls", gate + site.noting("kept", "{{ data['n'] }}"));
    await fire(master, "plain/b", ...numbered(40));
    await untilRule(master, "plain/*", ({ fired, queued }) => fired + queued >= 190);
    await master.restartInPlace();
    expect(await site.untilLines("kept", 40)).toEqual(
      numbered(40)
        .map(({ n }) => String(n))
        .sort(),
    );
  });

  test("each return fires once, through kills and restarts", async () => {
    const words: string[] = [];
    for (const ending of ["kill", "in place", "kill", "stop"]) {
      const round = numbered(15).map(({ n }) => `count${words.length + n}`);
      const jids = await Promise.all(round.map((word) => publish(master, ["web"], "test.echo", [word])));
      words.push(...round);
      await untilStored(master, jids[0] ?? "", ["web"]);
      if (ending === "in place") await master.restartInPlace();
      else await (ending === "kill" ? killHard(master) : master.stop()).then(() => master.start());
    }
    await site.untilLines("returns", words.length);
    await call(master, ["web"], "test.echo", ["count-last"]);
    await until("the last", () => site.lines("returns").includes("count-last"));
    expect(site.lines("returns").sort()).toEqual([...words, "count-last"].sort());
  });

  test("a rule that was out of the config does not react to what came meanwhile", async () => {
    master.configure("master", { reactor: undefined });
    await master.restart();
    await call(master, ["web"], "test.echo", ["count-unseen"]);
    master.configure("master", { reactor });
    await master.restart();
    await call(master, ["web"], "test.echo", ["count-seen"]);
    await until("the later one", () => site.lines("returns").includes("count-seen"));
    expect(site.lines("returns")).not.toContain("count-unseen");
  });
});

describeDaemons("a reactor at the top of a tree, with its rules in a file", () => {
  const site = new Reactions();
  const signIn = `{% if data['id'] == 'web' %}\n${site.noting("auth", "{{ tag }}")}{% endif %}`;
  const rules = [
    `- '*salt/auth': ${site.file("auth.sls", signIn)}`,
    `- 'syndic/*/deploy': ${site.file("deploy.sls", site.noting("deploy", "{{ tag }}"))}`,
    `- minion_start: ${site.file("start.sls", site.noting("start", "{{ tag }}"))}`,
    `- minion/refresh/*: ${site.file("refresh.sls", site.noting("refresh", "{{ tag }}"))}`,
    `- barrier: ${site.file("barrier.sls", site.noting("barrier", "{{ tag }}"))}`,
  ];
  const top = brineTop({ reactor: site.file("rules.conf", `\uFEFF${rules.join("\r\n")}`) });
  const relay = brineRelay("relay", top);
  const rack = brineRelay("rack", relay, { brine: { forward_events: { deny: ["minion_start"] } } });
  const web = brineMinion("web", rack);

  beforeAll(async () => {
    await top.start();
    await startBelow(top, relay);
    await startBelow(relay, rack);
    await startBelow(rack, web);
    using bus = await top.events();
    await until("a quiet tag at the top", async () => {
      await fire(rack, "salt/auth", { id: "nobody" });
      return bus.tagged("salt/auth").some(({ data }) => data.id === "nobody");
    });
  });

  test("it gets the quiet tags that it needs through every level, once, unless a relay denies them", async () => {
    using bus = await top.events();
    using writer = await EventWriter.connect(rack);
    const before = (await ruleStatus(top, "*salt/auth"))?.fired ?? 0;
    for (const tag of ["minion_start", "minion_ping", "salt/auth", "deploy", "barrier"])
      writer.fire(tag, { id: "web" });
    await site.untilLines("barrier", 1);
    expect(await site.untilLines("deploy", 1)).toEqual(["syndic/relay/syndic/rack/deploy"]);
    expect((await untilRule(top, "*salt/auth", ({ queued }) => queued === 0)).fired).toBe(before + 1);
    expect(bus.tagged(/minion_(start|ping)$/)).toEqual([]);
  });

  test("a relay's own quiet events go up too, also after it has started again without its master", async () => {
    await relay.stop();
    await rack.stop();
    await rack.launch();
    await web.restart();
    using bus = await top.events();
    await relay.start();
    await bus.waitFor("minion/refresh/web");
  });

  test("a change to the rules is taken up, and a broken one changes nothing", async () => {
    site.file("rules.conf", "- a: [\n");
    await untilLogged(top, "could not read the reactor's rules");
    expect(await ruleStatus(top, "barrier")).toBeDefined();
    site.file("rules.conf", `- added: ${site.file("added.sls", site.noting("added", "ran"))}\n- two: a\n  keys: b\n`);
    await untilRule(top, "added", () => true);
    expect(await ruleStatus(top, "barrier")).toBeUndefined();
    expect((await untilLogged(top, "skipped an entry of reactor")).entry).toContain("keys");
    expect(existsSync(join(site.folder, "start.log"))).toBe(false);
  });
});

describeDaemons("a reactor above relays that are older", () => {
  const site = new Reactions();
  const note = site.file("note.sls", site.noting("seen", "{{ tag }}"));
  const reactor = [{ minion_start: note }, { deploy: note }];
  const top = brineTop({ reactor });
  const relays = ([1, 2] as const).map(
    (version) => new RelayHost({ software: "brine", id: `old${version}`, master: top, env: olderLink(version) }),
  );

  beforeAll(async () => {
    await top.start();
    await Promise.all([...relays, brineMinion("web", top)].map((host) => startBelow(top, host)));
  });

  test("one that does not know the question is warned of, and both keep their links and pass other events on", async () => {
    const warning = "could not ask a relay for the events";
    expect(await untilLogged(top, warning)).toMatchObject({
      relay: "old2",
      cause: expect.stringContaining("does not know"),
    });
    const seen = () => site.lines("seen").filter((tag) => tag === "deploy");
    for (const relay of relays) await fire(relay, "deploy", {});
    await until("both events", () => seen().length === 2);
    expect(await warningCount(top, warning)).toBe(1);
    for (const host of [top, ...relays]) {
      expect([await warningCount(host, "bad input"), await warningCount(host, "lost the link")]).toEqual([0, 0]);
    }
  });
});

describeDaemons("a reactor that leads several minions through steps", () => {
  const site = new Reactions();
  const step = site.file(
    "step.sls",
    `{% if data['return'] in ['go', 'a', 'aa'] %}
x:
  local.test.echo:
    - tgt: "{{ '*' if data['return'] == 'go' else data['id'] }}"
    - arg: [{{ data['return'].replace('go', '') }}a]
{% endif %}`,
  );
  const master = brineMaster({ reactor: [{ "salt/job/*/ret/*": step }], brine: { reactor_repeats: 2 } });

  test("counts the repeats of each by itself", async () => {
    await master.start();
    await Promise.all(["web", "db"].map((id) => startBelow(master, brineMinion(id, master))));
    await call(master, ["web"], "test.echo", ["go"]);
    const status = await untilRule(master, "salt/job/*/ret/*", ({ fired, loops }) => fired === 5 || loops > 0);
    expect(status).toMatchObject({ fired: 5, loops: 0, failed: 0 });
  });
});
