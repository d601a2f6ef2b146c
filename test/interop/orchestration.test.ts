import { beforeAll, expect, test } from "bun:test";
import { withBridge } from "../support/bridge.ts";
import { type Outcome, succeeded } from "../support/command.ts";
import type { Host } from "../support/host.ts";
import { MasterHost } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { RelayHost } from "../support/relay-host.ts";
import type { Software } from "../support/releases.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeWithSalt } from "../support/suite.ts";

const RELEASE = "3008.4";
/** A stock 3008 top gives the step up, since it asks only the minions whose keys it holds. */
const ORACLE = "3007.16";
const FULL = process.env.BRINE_MATRIX === "full";
/** Either way the step outlasts the timers, so Salt's client must twice be told that it is still running. */
const [STEP_SECONDS, TIMERS] = FULL ? [120, {}] : [14, { timeout: 3, gather_job_timeout: 6, syndic_wait: 3 }];

const ORCHESTRATION = `
slow:
  salt.function:
    - name: cmd.run
    - tgt: m-*
    - arg: ["sleep ${STEP_SECONDS}; echo {{ pillar['word'] }}"]
configure:
  salt.state:
    - tgt: m-*
    - sls: changed
    - require: [{salt: slow}]
`;
const STATES = { "changed.sls": "thing:\n  test.succeed_with_changes\n" };
const VARYING = ["duration", "start_time", "__jid__", "jid"];

async function orchestrate(software: Software): Promise<Outcome> {
  const settings = { ...TIMERS, order_masters: true, id: "top" };
  const top = new MasterHost({ software, settings: software === "brine" ? withBridge(RELEASE, settings) : settings });
  const relays = ["east", "west"].map((id) => new RelayHost({ software, id, master: top }));
  const minions = relays.map((master) => new MinionHost({ software: ORACLE, id: `m-${master.id}`, master }));
  writeFiles(top.fileRoot, { "deploy.sls": ORCHESTRATION });
  for (const { fileRoot } of relays) writeFiles(fileRoot, STATES);
  const levels: Host[][] = [[top], relays, minions];
  for (const level of levels) await Promise.all(level.map((host) => host.start()));
  const args = ["--out=json", "state.orchestrate", "deploy", "pillar={word: done}"];
  const outcome = await top.runner(args, { timeoutMs: 280_000 });
  await Promise.all(levels.flat().map((host) => host.stop()));
  return outcome;
}

/** Minions answer in any order. */
const steady = ({ stdout }: Outcome): unknown =>
  JSON.parse(stdout, (key, value) => {
    if (VARYING.includes(key)) return undefined;
    return key === "comment" ? value.replace(/m-west, m-east/, "m-east, m-west") : value;
  });

await describeWithSalt("an orchestration with a long step across two relays", [RELEASE, ORACLE], () => {
  let outcomes: Outcome[] = [];
  beforeAll(async () => {
    outcomes = await Promise.all([orchestrate("brine"), orchestrate(ORACLE)]);
  }, 600_000);

  test("gives what it gives under stock Salt", () => {
    const [brine, stock] = outcomes.map(succeeded).map(steady);
    expect(brine).toEqual(stock);
    const slow = { result: true, changes: { ret: { "m-east": "done", "m-west": "done" } } };
    expect(brine).toMatchObject({ retcode: 0, data: { top: { "salt_|-slow_|-cmd.run_|-function": slow } } });
  });
});
