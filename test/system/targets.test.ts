import { beforeAll, expect, test } from "bun:test";
import { Caller } from "../../src/control/caller.ts";
import { system } from "../../src/io/system.ts";
import { Fields } from "../../src/wire/fields.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { succeeded } from "../support/command.ts";
import { untilAnswering } from "../support/jobs.ts";
import { MinionHost } from "../support/minion-host.ts";
import { Probe } from "../support/probe.ts";
import { describeWithSalt } from "../support/suite.ts";

const RELEASE = "3008.4";
// A job that waited for one of these would fail its test.
const TIMERS = { timeout: 600, gather_job_timeout: 600, syndic_wait: 600 };

await describeWithSalt("targets through two relays", [RELEASE], () => {
  const top = brineTop({ ...TIMERS, nodegroups: { web: "G@role:web", ends: "N@web and not deep or near" } });
  const upper = brineRelay("upper", top, { ...TIMERS, order_masters: true });
  const lower = brineRelay("lower rack", upper, TIMERS);
  const near = brineMinion("near", top, { grains: { role: "db", ipv4: ["192.0.2.9"] } });
  const deep = brineMinion("deep", lower, { grains: { role: "web", ipv4: ["198.51.100.1"] }, cache_jobs: true });
  const stock = new MinionHost({
    id: "stock",
    software: RELEASE,
    master: lower,
    settings: { grains: { role: "web", site: { row: "a:1" }, ipv4: ["192.0.2.1"], ipv6: ["2001:db8::1"] } },
  });

  beforeAll(async () => {
    await startBelow(await top.start(), upper, near);
    await startBelow(upper, lower, brineMinion("middle", upper, { grains: { role: "lb", ipv4: [] } }));
    await Promise.all([startBelow(lower, deep), stock.start()]);
    await untilAnswering(top, [stock]);
  });

  async function asCaller<Result>(work: (caller: Caller) => Promise<Result>): Promise<Result> {
    const caller = new Caller(system, { ...TIMERS, sock_dir: top.sockDir }, "tester");
    return work(caller).finally(() => caller.close());
  }

  const publish = (caller: Caller, job: object) => caller.publish(pack({ fun: "test.ping", arg: [], ...job }));

  /** What each minion returned, once the wait has ended with nobody missed. */
  const run = (job: object) =>
    asCaller(async (caller) => {
      const wait = caller.wait(String(await publish(caller, job)));
      const results: Record<string, unknown> = {};
      while (!wait.done) {
        const { returns, absences } = await wait.next();
        expect(absences).toEqual([]);
        for (const { minion, body } of returns) results[minion] = new Fields(body, "a return").value("return");
      }
      return results;
    });

  const reached = async (tgt_type: string, tgt: unknown, more = {}) =>
    Object.keys(await run({ tgt_type, tgt, ...more })).sort();

  test.each([
    ["grain", "role:WEB", ["deep", "stock"]],
    ["grain_pcre", "role:(?!web)", ["middle", "near"]],
    ["pcre", "^(?!near).*e", ["deep", "middle"]],
    ["ipcidr", "192.0.2.0/24", ["near", "stock"]],
    ["ipcidr", "2001:db8::/32", ["stock"]],
    ["pillar", "role:web", []],
    ["nodegroup", "ends", ["near", "stock"]],
    ["compound", "B@upper", ["deep", "middle", "stock"]],
    ["compound", ["B@lower rack", "and", "not", "L@deep"], ["stock"]],
    ["compound", "not B@lower* and not N@web", ["middle", "near"]],
  ])("the %s target %j reaches %j", async (type, tgt, expected) => {
    expect(await reached(type, tgt)).toEqual(expected);
  });

  test("the job's delimiter is heeded", async () => {
    expect(await reached("grain", "site|row|a:1", { delimiter: "|" })).toEqual(["stock"]);
  });

  test("a malformed or hostile target publishes nothing", async () => {
    using bus = await top.events();
    const refusal = (tgt_type: string, tgt: string) => asCaller((caller) => publish(caller, { tgt_type, tgt }));
    await expect(refusal("compound", "near or G@role")).rejects.toThrow('word 3, "G@role"');
    await expect(refusal("nodegroup", "nope")).rejects.toThrow('the nodegroup "nope"');
    await expect(refusal("pcre", "((((.?){9}){9}){9}){9}x")).rejects.toThrow("takes too long");
    await reached("glob", "near");
    await bus.waitFor(/\/ret\/near$/);
    expect(bus.tagged(/^salt\/job\/.*\/new$/).map(({ data }) => data.tgt)).toEqual(["near"]);
  });

  test("a Brine minion tells of its running and its cached jobs", async () => {
    const probe = new Probe();
    const ask = async (fun: string, ...arg: unknown[]) => (await run({ tgt: "deep", fun, arg })).deep;
    const held = run({ tgt: "deep", fun: "cmd.run", arg: [probe.heldCommand] });
    await probe.untilStarted();
    const running = (await ask("saltutil.running")) as { jid: string }[];
    expect(running).toMatchObject([{ fun: "cmd.run", tgt: "deep" }]);
    const jid = running[0]?.jid;
    expect(await ask("saltutil.find_cached_job", jid)).toBeString();
    probe.release();
    await held;
    expect(await ask("saltutil.find_cached_job", jid)).toMatchObject({ jid, id: "deep", return: "done", retcode: 0 });
  });

  test("a minion whose cached grains are stale is neither hidden nor waited for", async () => {
    using bus = await lower.events();
    // The command reports the edited grains, while the daemon keeps those that it started with.
    stock.configure("minion", { grains: { role: "mail" } });
    succeeded(await stock.stock(RELEASE, "salt-call", ["test.ping"]));
    await bus.waitFor("minion/refresh/stock");
    expect(await reached("grain", "role:web")).toEqual(["deep", "stock"]);
    expect(await reached("compound", "G@role:mail or near")).toEqual(["near"]);
  });
});
