import type { Transport } from "../../test/support/releases.ts";
import { until } from "../../test/support/until.ts";
import { auditChecks, auditFigures, killAndAudit } from "../audit.ts";
import { Caller } from "../caller.ts";
import { type Fault, inflict, planFaults, type Tree } from "../faults.ts";
import { listReport, sumOf } from "../figures.ts";
import { transportFlag, wholeNumber } from "../flags.ts";
import { HealthyReader } from "../healthy-reader.ts";
import { startRelay, startSwarm, startTop } from "../hosts.ts";
import { CuttableLink } from "../proxy.ts";
import { progress, type Scenario, withProgress } from "../scenario.ts";
import { errorsLogged, returnsOwed } from "../status.ts";
import type { Swarm } from "../swarm/swarm.ts";

const JOB_GAP_MS = 500;
/** Each job's returns are spread over this time, so that some are under way at any moment, even with the top down. */
const JOB_SECONDS = 3;
/** Mostly small, and now and then larger than one packet. */
const RETURN_BYTES = [50, 50, 50, 50, 300, 300, 300, 3000];
/** No job is added while this many returns per minion wait to be sent. */
const BACKLOG_MAX = 5;
/** Quicker and more stubborn than Salt, so that every return whose reply a kill swallowed is sent again. */
const PERSISTENT = { replySeconds: [1, 3], tries: 1000 } as const;
const SETTLE_MS_MAX = 300_000;

interface Options {
  minions: number;
  relays: number;
  faults: number;
  seed: number;
  transport: Transport;
}

async function startTree(stack: AsyncDisposableStack, { relays, transport }: Options): Promise<Tree> {
  const tree: Tree = { top: stack.adopt(await startTop("brine", transport), (top) => top.stop()), relays: [] };
  for (let index = 0; index < relays; index++) {
    const link = stack.use(new CuttableLink(tree.top));
    const host = stack.adopt(await startRelay(tree.top, { id: `relay-${index}`, link }), (relay) => relay.stop());
    tree.relays.push({ host, link });
  }
  return tree;
}

/** An equal share under each host, the top included. */
async function startSwarms(stack: AsyncDisposableStack, { top, relays }: Tree, total: number): Promise<Swarm[]> {
  const hosts = [top, ...relays.map(({ host }) => host)];
  const swarms: Swarm[] = [];
  for (const [index, host] of hosts.entries()) {
    const minions = Math.floor((total + index) / hosts.length);
    swarms.push(stack.use(await startSwarm(host, { minions, prefix: `swarm-${host.id}`, ...PERSISTENT })));
  }
  return swarms;
}

async function keepJobsFlowing(caller: Caller, swarms: Swarm[], stop: AbortSignal): Promise<void> {
  for (let turn = 0; !stop.aborted; turn++) {
    if (swarms.some((swarm) => swarm.unanswered <= BACKLOG_MAX * swarm.ids.length)) {
      const bytes = RETURN_BYTES[turn % RETURN_BYTES.length];
      // The top may be down.
      await caller.publish("swarm-*", "swarm.sign", [bytes, JOB_SECONDS]).catch(() => {});
    }
    await Bun.sleep(JOB_GAP_MS);
  }
}

/** Ends with every minion having answered a new job, and nothing left on its way to the top. */
async function settle({ relays }: Tree, caller: Caller, swarms: Swarm[], minions: number): Promise<void> {
  await until("the minions to come back", () => sumOf(swarms, (swarm) => swarm.subscribed) === minions, SETTLE_MS_MAX);
  await caller.warmUp("swarm-*", minions);
  await Bun.sleep(1000 * JOB_SECONDS);
  await until("the last returns", () => swarms.every((swarm) => swarm.unanswered === 0), SETTLE_MS_MAX);
  for (const { host } of relays) {
    await until(`the outbox of ${host.id} to empty`, async () => (await returnsOwed(host)) === 0, SETTLE_MS_MAX);
  }
}

export const chaos: Scenario<Options> = {
  summary: "Kills and cuts off relays and top at random while jobs run, then audits the top's store",
  flags: {
    minions: wholeNumber(2000, "Simulated minions"),
    relays: wholeNumber(4, "Relays under the top"),
    faults: wholeNumber(100, "Kills and cuts"),
    seed: wholeNumber(1, "Picks the faults"),
    transport: transportFlag,
  },
  async run(options) {
    await using stack = new AsyncDisposableStack();
    const tree = await startTree(stack, options);
    const swarms = await startSwarms(stack, tree, options.minions);
    const ledgers = swarms.map(({ ledger }) => ledger);
    // Returns are sent again just after a restart, so the reader must be back by then.
    const reader = stack.use(await HealthyReader.connect({ path: tree.top.eventSocket }));
    const caller = stack.use(await Caller.connect(tree.top));
    await caller.warmUp("swarm-*", options.minions);

    const acknowledged = () => sumOf(ledgers, ({ counts }) => counts.returnsAcknowledged);
    const struck: (Fault & { acknowledged: number })[] = [];
    const stopJobs = new AbortController();
    const jobs = keepJobsFlowing(caller, swarms, stopJobs.signal);
    await withProgress(
      () => `${struck.length} faults; ${acknowledged()} returns acknowledged`,
      inflict(planFaults(tree, options.faults, options.seed), (fault) => {
        struck.push({ ...fault, acknowledged: acknowledged() });
      }).finally(() => stopJobs.abort()),
    );
    await jobs;

    const each = (figure: "subscribed" | "unanswered") => swarms.map((swarm) => swarm[figure]).join("+");
    await withProgress(
      () => `settling; ${each("subscribed")} minions subscribed, ${each("unanswered")} requests unanswered`,
      settle(tree, caller, swarms, options.minions),
    );
    const announced = await reader.latestTally();
    const audit = await killAndAudit(tree.top, ledgers);
    const errors = [tree.top, ...tree.relays.map(({ host }) => host)].flatMap(errorsLogged);
    for (const line of errors.slice(0, 10)) progress(line);
    const count = (kind: Fault["kind"], atTop: boolean) =>
      struck.filter((fault) => fault.kind === kind && (fault.victim === tree.top) === atTop).length;
    const busy = struck.filter((fault, index) => fault.acknowledged > (struck[index - 1]?.acknowledged ?? 0));
    return listReport(
      {
        "Kills of the top": count("kill", true),
        "Kills of a relay": count("kill", false),
        "Cuts of the top from all relays": count("cut", true),
        "Cuts of one relay": count("cut", false),
        "Faults with returns acknowledged since the one before": busy.length,
        Jobs: new Set(ledgers.flatMap(({ jids }) => jids)).size,
        "Requests that minions sent again": sumOf(ledgers, ({ counts }) => counts.resends),
        ...auditFigures(audit),
        "Returns seen on the top's bus": announced.returns,
        "Returns announced twice": announced.duplicates,
      },
      {
        checks: {
          ...auditChecks(audit),
          "No return was announced twice on the top's bus": announced.duplicates === 0,
          "No minion was sent a job twice": ledgers.every((ledger) => ledger.repeatedDeliveries === 0),
          "No daemon logged an error": errors.length === 0,
        },
        goals: {},
      },
    );
  },
};
