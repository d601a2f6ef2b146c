import { beforeAll, expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brineMinion, brineRelay, brineTop, startBelow, untilPeers } from "../support/brine-hosts.ts";
import { call, statusOf } from "../support/control.ts";
import { untilLogged } from "../support/logged.ts";
import { Probe } from "../support/probe.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

const PAGE_BYTES = 4096;
const MARK = "only the damaged page has this";

/** Each spoils a store's bytes in place. */
const DAMAGE: Record<string, (store: Buffer) => void> = {
  header: (store) => store.fill("damage", 0, 100),
  "table of returns": (store) => {
    const page = Math.floor(store.lastIndexOf(MARK.toUpperCase()) / PAGE_BYTES);
    store.fill("damage", page * PAGE_BYTES, (page + 1) * PAGE_BYTES);
  },
};

describeDaemons("a damaged store", () => {
  const top = brineTop();
  const relay = brineRelay("relay", top);
  const path = join(relay.cacheDir, "brine/store.db");

  beforeAll(async () => {
    await startBelow(await top.start(), relay);
    await startBelow(relay, brineMinion("minion", relay));
  });

  for (const [part, spoil] of Object.entries(DAMAGE)) {
    test(`with a broken ${part} is kept aside, and the relay goes on with a new one and repeats no job`, async () => {
      const probe = new Probe();
      await call(top, ["minion"], "cmd.run", [`${probe.command} ${MARK} | tr a-z A-Z`]);
      const { id } = (await statusOf(relay)).store;
      await relay.stop();
      const bytes = readFileSync(path);
      spoil(bytes);
      writeFileSync(path, bytes);

      await relay.start();
      await untilPeers(relay, 1);
      // Damage in a table comes to light only when that is used.
      await relay.exec(["--async", "minion", "test.ping"]);
      const { keptAs } = await untilLogged(relay, "the store is damaged");
      expect(readFileSync(String(keptAs)).includes("damagedamage")).toBe(true);
      await until("a new store", async () => (await statusOf(relay).catch(() => undefined))?.brine_peers);
      await Promise.all([top, relay].map((master) => untilPeers(master, 1)));
      expect((await statusOf(relay)).store.id).not.toBe(id);
      expect(await call(top, ["minion"], "test.ping")).toEqual({ minion: true });
      expect(probe.runs).toHaveLength(1);
    });
  }
});
