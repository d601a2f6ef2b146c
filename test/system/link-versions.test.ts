import { beforeAll, expect, test } from "bun:test";
import { brineMinion, brineRelay, brineTop, startBelow } from "../support/brine-hosts.ts";
import { printedJson } from "../support/command.ts";
import { warningCount } from "../support/control.ts";
import { RelayHost } from "../support/relay-host.ts";
import { describeDaemons } from "../support/suite.ts";
import { LINK_VERSION_1, untilMapped, untilShown } from "../support/tree.ts";

describeDaemons("a relay at version 1 of the link, between two at version 2", () => {
  const top = brineTop();
  const old = new RelayHost({ software: "brine", id: "old", master: top, env: LINK_VERSION_1 });
  const lower = brineRelay("lower", old);

  beforeAll(async () => {
    await startBelow(await top.start(), old);
    await startBelow(old, lower);
    await startBelow(lower, brineMinion("deep", lower));
  });

  test("passes jobs and returns, from which its minions are learned", async () => {
    expect(printedJson(await top.exec(["--out=json", "-t", "60", "*", "test.ping"]))).toEqual({ deep: true });
    await untilMapped(top, "old/deep unknown");
    expect(await untilShown(top, "old", ({ link }) => link?.state === "up")).toMatchObject({
      software: "brine",
      version: null,
      link_version: 1,
      map: "learned",
      health: null,
    });
  });

  test("is sent nothing that it cannot read, from above or below", async () => {
    for (const host of [top, old, lower]) {
      expect([await warningCount(host, "bad input"), await warningCount(host, "lost the link")]).toEqual([0, 0]);
    }
  });
});
