import { beforeAll, expect, test } from "bun:test";
import { readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { printedJson } from "../support/command.ts";
import { byId, untilAnswering } from "../support/jobs.ts";
import { MasterHost, TOP_SETTINGS } from "../support/master-host.ts";
import type { MinionHost } from "../support/minion-host.ts";
import { minionPkiDir } from "../support/minion-identity.ts";
import { RelayHost } from "../support/relay-host.ts";
import { RELEASES, type Release, type Software, TRANSPORTS, type Transport } from "../support/releases.ts";
import { describeWithSalt } from "../support/suite.ts";
import { matrix, startAll, stockMinions } from "./fleet.ts";

type Site = [release: Release, transport: Transport];

const SITES = matrix<Site>({
  full: RELEASES.flatMap((release) => TRANSPORTS.map((transport): Site => [release, transport])),
  covering: [
    ["3008.4", "zeromq"],
    ["3006.29", "tcp"],
  ],
});

/** Every file below a folder, with the time it was written: a key accepted again would have the same text. */
function keyFiles(folder: string): Record<string, unknown> {
  const names = [...new Bun.Glob("**").scanSync({ cwd: folder, followSymlinks: true })];
  return Object.fromEntries(
    names.map((name) => {
      const path = join(folder, name);
      return [name, { text: readFileSync(path, "utf8"), writtenMs: statSync(path).mtimeMs }];
    }),
  );
}

for (const [release, transport] of SITES) {
  await describeWithSalt(`swapping a ${release} syndic host, over ${transport}`, RELEASES, () => {
    let top: MasterHost;
    let relay: RelayHost;
    let minions: MinionHost[];
    let keysBefore: unknown;
    let pidsBefore: Record<string, unknown>;

    const allKeys = () => [top.pkiDir, relay.pkiDir, minionPkiDir(relay)].map(keyFiles);
    const minionPids = async () => printedJson(await top.exec(["--out=json", "minion-*", "grains.get", "pid"]));

    async function expectSeamlessSwap(software: Software): Promise<void> {
      // A stock master closes one port before the other, and a 3006 TCP minion that signs in between the two exits.
      for (const minion of minions) minion.kill("SIGSTOP");
      await relay.stop();
      for (const minion of minions) minion.kill("SIGCONT");
      await relay.start(software);
      await untilAnswering(top, minions);
      expect(await minionPids()).toEqual(pidsBefore);
      expect<unknown>(allKeys()).toEqual(keysBefore);
    }

    beforeAll(async () => {
      top = new MasterHost({ software: release, transport, settings: { ...TOP_SETTINGS, auto_accept: false } });
      relay = new RelayHost({ software: release, master: top, settings: { auto_accept: false } });
      minions = stockMinions(relay);
      top.preAccept(relay);
      relay.preAccept(...minions);
      await top.start();
      await relay.start();
      await startAll(minions);
      pidsBefore = await minionPids();
      expect(pidsBefore).toEqual(byId(minions, () => expect.any(Number)));
      keysBefore = allKeys();
    });

    test("brine syndic takes over, with no key accepted again and no minion restarted", () =>
      expectSeamlessSwap("brine"));

    test("stock Salt takes over again", () => expectSeamlessSwap(release));
  });
}
