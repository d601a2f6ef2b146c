/** The judge can fail: each test breaks the product in one way, and expects it to name the broken promise. */
import { Database } from "bun:sqlite";
import { afterEach, expect, test } from "bun:test";
import { Executor } from "../../src/exec/executor.ts";
import { Relays } from "../../src/fleet/relays.ts";
import { Feed } from "../../src/flow/feed.ts";
import { Life } from "../../src/flow/life.ts";
import { Addresses } from "../../src/jobs/addresses.ts";
import { Forecaster } from "../../src/jobs/forecaster.ts";
import { Results } from "../../src/jobs/results.ts";
import { Tally } from "../../src/jobs/tally.ts";
import { Link } from "../../src/link/brine/link.ts";
import { Downlink } from "../../src/link/down/downlink.ts";
import { Heartbeat } from "../../src/link/heartbeat.ts";
import { Warnings } from "../../src/observe/warnings.ts";
import { JobWrites } from "../../src/store/sqlite/job-writes.ts";
import { Ledger } from "../../src/store/sqlite/ledger.ts";
import { Outboxes } from "../../src/store/sqlite/outboxes.ts";
import type { PromiseName } from "./evidence.ts";
import type { Plan } from "./plan.ts";
import { describeFailure } from "./report.ts";
import { simulate } from "./simulate.ts";
import { SHAPES } from "./topology.ts";

/** Seeds are searched, not pinned, since any change to the product shifts what a seed does. */
const SEEDS_MAX = 100;
const TIMEOUT_MS = 300_000;

const SHORT_RUN: Partial<Plan> = { spanMs: 8000, stockTop: undefined, coldStart: false, scarcity: 0 };

const WITH_STOCK = { ...SHAPES["no relay"], stock1: ["top1"] };

const repairs: (() => void)[] = [];
const repair = (): void => {
  for (const undo of repairs.splice(0)) undo();
};
afterEach(repair);

// biome-ignore lint/suspicious/noExplicitAny: sabotage reaches into private members
type Anything = any;

/** `broken` is given the real method, already bound, then the object and the arguments. */
function replace(
  owner: object,
  method: string,
  broken: (real: Anything, self: Anything, ...args: Anything[]) => unknown,
) {
  const real = Reflect.get(owner, method);
  expect(real).toBeFunction();
  Reflect.set(owner, method, function (this: unknown, ...args: unknown[]) {
    return broken(real.bind(this), this, ...args);
  });
  repairs.push(() => Reflect.set(owner, method, real));
}

function catches(what: string, promise: PromiseName, says: RegExp, focus: Partial<Plan>, sabotage: () => void): void {
  const search = async (): Promise<void> => {
    const plan = { ...SHORT_RUN, ...focus };
    sabotage();
    for (let seed = 1; seed <= SEEDS_MAX; seed++) {
      const outcome = await simulate(seed, plan);
      if (!outcome.breaches.some((breach) => breach.promise === promise && says.test(breach.what))) continue;
      expect(describeFailure(outcome)).toContain(`bun test/sim/main.ts --seed ${seed}`);
      repair();
      expect((await simulate(seed, plan)).breaches).toEqual([]);
      return;
    }
    throw new Error(`the judge saw nothing in ${SEEDS_MAX} seeds`);
  };
  test(`the judge catches ${what}`, search, TIMEOUT_MS);
}

catches("an acknowledgement before the commit", "kept", /never reached/, { faults: ["full disk", "kill"] }, () =>
  replace(Results.prototype, "addReturns", async (real, _self, returns) => void real(returns).catch(() => {})),
);

catches("commits without fsync", "kept", /never reached|lost it/, { faults: ["power cut"] }, () =>
  replace(Database.prototype, "run", (real, _self, sql, ...values) =>
    real(sql.replace("synchronous = FULL", "synchronous = OFF"), ...values),
  ),
);

catches("a return that goes to every top", "kept", /went to top/, { faults: ["reset"] }, () =>
  replace(JobWrites.prototype, "routeAsked", (real, self, job, asker, jid) => {
    real(job, asker, jid);
    for (const upstream of self.outboxes.configured()) self.route(job, upstream, jid);
  }),
);

catches("a return that is changed on its way", "kept", /not as it was printed/, { faults: ["reset"] }, () =>
  replace(Outboxes.prototype, "read", (real, _self, ...args) => {
    const page = real(...args);
    for (const { minion, body } of page) if (minion && body.length > 2000) body[1000] ^= 1;
    return page;
  }),
);

catches(
  "duplicates that are not removed",
  "once",
  /saw .* twice/,
  { faults: ["failing disk", "one-way partition"] },
  () => replace(Ledger.prototype, "seen", () => false),
);

catches(
  "an executor that replays its log after a restart",
  "once",
  /ran twice/,
  { faults: ["kill"], topology: SHAPES["no relay"] },
  () => replace(Executor, "start", async (real, _self, ...args) => Object.assign(await real(...args), { started: 0 })),
);

catches("a deadline that is ignored", "once", /after its deadline/, { faults: ["partition", "freeze"] }, () =>
  replace(Link.prototype, "onPeerClock", (real, _self, steadyMs) => real(steadyMs) + 3_600_000),
);

catches("a reader's queue without a limit", "bounded", /bus.events/, { faults: ["stalled reader"], scarcity: 1 }, () =>
  replace(Feed.prototype, "push", (real, _self, quota, ...args) => {
    const { bytesMax } = quota;
    quota.bytesMax = Number.POSITIVE_INFINITY;
    real(quota, ...args);
    quota.bytesMax = bytesMax;
  }),
);

catches("an outbox without a limit", "bounded", /an outbox/, { faults: ["partition"], scarcity: 1 }, () =>
  replace(Outboxes.prototype, "admits", () => true),
);

catches("events that are shed in silence", "counted", /went missing/, { faults: ["full disk"], scarcity: 1 }, () =>
  replace(
    Warnings.prototype,
    "add",
    (real, _self, message, ...args) => message.startsWith("shed") || real(message, ...args),
  ),
);

catches("links without heartbeats", "healing", /./, { faults: ["half-open link"] }, () =>
  replace(Heartbeat.prototype, "heard", (_real, self) => self.stop()),
);

catches("a link that outlives its key", "revoked", /key was deleted/, { faults: ["deleted key"] }, () => {
  replace(Downlink.prototype, "expel", () => {});
  replace(Addresses.prototype, "read", async (real, _self, ...args) => {
    return (await real(...args)).map((publish: object) => ({ ...publish, for: () => publish }));
  });
});

catches(
  "a minion that is taken for a relay",
  "scoped",
  /acknowledged as a relay/,
  { faults: ["reset"], topology: WITH_STOCK },
  () => replace(Relays.prototype, "mayRelay", () => true),
);

catches(
  "a job that runs where it was said not to",
  "known",
  /and it ran there/,
  { faults: ["reset", "clean stop"] },
  () =>
    replace(Forecaster.prototype, "outlook", async (real, _self, ...args) => {
      const outlook = await real(...args);
      return { ...outlook, plan: { ...outlook.plan, withheld: [] } };
    }),
);

catches("a wait that forgets the relays", "known", /was told nothing/, { faults: ["reset"] }, () =>
  replace(Tally.prototype, "addForecast", (real, _self, forecast, now) => real({ ...forecast, relays: [] }, now)),
);

catches("a timer that outlives a clean stop", "stopping", /left a timer/, { faults: ["clean stop"] }, () =>
  replace(Life.prototype, "every", (real, self, ms, run) => {
    real(ms, run);
    self.cleanups.pop();
  }),
);
