import { beforeAll, expect, test } from "bun:test";
import { brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { call, warningCount } from "../support/control.ts";
import { RelayHost } from "../support/relay-host.ts";
import { describeDaemons } from "../support/suite.ts";
import { olderLink, untilMapped, untilShown } from "../support/tree.ts";

const ALWAYS = { brine: { link_compression: "always" } };
const SEEN = {
  1: { state: "unknown", shown: { version: null, map: "learned", health: null } },
  2: { state: "up", shown: { version: expect.any(String), map: "current" } },
};

for (const version of [1, 2] as const) {
  describeDaemons(`a relay at version ${version} of the link, between two at version 3`, () => {
    const top = brineTop(ALWAYS);
    const old = new RelayHost({ software: "brine", id: "old", master: top, env: olderLink(version) });
    const lower = brineRelay("lower", old, ALWAYS);
    const { state, shown } = SEEN[version];

    beforeAll(async () => {
      await startBelow(await top.start(), old);
      await startBelow(old, lower);
      await startBelow(lower, brineMinion("deep", lower));
    });

    test("passes jobs and returns, and its minions are mapped", async () => {
      expect(printedJson(await top.exec(["--out=json", "-t", "60", "*", "test.ping"]))).toEqual({ deep: true });
      await untilMapped(top, `old/${version < 2 ? "" : "lower/"}deep ${state}`);
      expect(await untilShown(top, "old", ({ link, map }) => link?.state === "up" && map === shown.map)).toMatchObject({
        software: "brine",
        link_version: version,
        ...shown,
      });
    });

    test("keeps its links when the hosts above and below are restarted in place", async () => {
      await Promise.all([top, lower].map((host) => host.restartInPlace()));
      const text = "a large job, and its return ".repeat(12_000);
      expect(await call(top, ["deep"], "test.echo", [text])).toEqual({ deep: text });
    });

    test("is sent nothing that it cannot read, from above or below", async () => {
      for (const host of [top, old, lower]) {
        expect([await warningCount(host, "bad input"), await warningCount(host, "lost the link")]).toEqual([0, 0]);
      }
    });
  });
}
