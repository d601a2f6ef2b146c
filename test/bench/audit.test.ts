// A judge that cannot fail proves nothing, so this damages a real store in each way that the audit must notice.
import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { killAndAudit, storeFileOf } from "../../bench/audit.ts";
import { Caller } from "../../bench/caller.ts";
import { startSwarm, startTop } from "../../bench/hosts.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

describeDaemons("the audit of a store", () => {
  test("finds a return that is lost, one stored twice and one with another's body", async () => {
    const top = await startTop("brine", "zeromq");
    using swarm = await startSwarm(top, { minions: 4 });
    using caller = await Caller.connect(top);
    await caller.warmUp("swarm-*", 4);
    const jid = await caller.publish("swarm-*", "swarm.sign", [50]);
    await until("the returns", () => swarm.ledger.acknowledged(jid).length === 4);
    expect(await killAndAudit(top, [swarm.ledger])).toMatchObject({ lost: 0, surplus: 0, altered: 0 });

    {
      using database = new Database(storeFileOf(top));
      const of = (index: number) => `minion = 'swarm-${index}' AND job = (SELECT seq FROM jobs WHERE jid = '${jid}')`;
      database.run(`
        UPDATE returns SET body = (SELECT body FROM returns WHERE ${of(0)}) WHERE ${of(1)};
        INSERT INTO returns (job, minion, body) SELECT -1, minion, body FROM returns WHERE ${of(2)};
        DELETE FROM returns WHERE ${of(3)};
      `);
    }
    expect(await killAndAudit(top, [swarm.ledger])).toMatchObject({ lost: 1, surplus: 1, altered: 1 });
  });
});
