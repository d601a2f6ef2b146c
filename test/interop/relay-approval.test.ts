import { expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { join } from "node:path";
import { brineMinion, brineTop } from "../support/brine-hosts.ts";
import { printedJson, succeeded } from "../support/command.ts";
import { publish, storedReturns, untilStored, untilWarned } from "../support/control.ts";
import { untilAnswering } from "../support/jobs.ts";
import { MinionHost } from "../support/minion-host.ts";
import { RelayHost } from "../support/relay-host.ts";
import { RELEASES } from "../support/releases.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeWithSalt } from "../support/suite.ts";
import { until } from "../support/until.ts";
import { matrix } from "./fleet.ts";

for (const software of matrix({ full: [...RELEASES], covering: [RELEASES[2]] })) {
  await describeWithSalt(`Salt ${software} under a Brine master that does not accept every key`, [software], () => {
    test("a syndic's return is not taken until the syndic is approved", async () => {
      const top = brineTop({ auto_accept: false });
      // It tries again soon, and does not give up however busy the machine is.
      const minionSettings = { return_retry_timer: 2, return_retry_timer_max: 3, syndic_retries: 1000 };
      const relay = new RelayHost({ software, master: top, minionSettings });
      top.preAccept(relay);
      await top.start();
      await relay.start();
      const minion = await brineMinion("web", relay).start();
      await untilWarned(top, "--approve-relay");
      expect(printedJson(await top.key(["--list-relays", "--out=json"])).waiting).toEqual(["relay"]);

      using below = await relay.events();
      const early = await publish(top, "web", "test.ping");
      await below.waitFor(`salt/job/${early}/ret/web`);
      await untilWarned(top, "--approve-relay", 2);
      expect(await storedReturns(top, early)).toEqual({});

      succeeded(await top.key(["-y", "--approve-relay", "relay"]));
      expect(await untilStored(top, early, ["web"])).toEqual({ web: true });
      await untilAnswering(top, [minion]);
      await Promise.all([minion, relay, top].map((host) => host.stop(0)));
    });

    test("a minion is autosigned by a grain, once its value is listed", async () => {
      const top = brineTop({
        auto_accept: false,
        autosign_grains_dir: "/grains",
        auth_events_autosign_grains: ["pend"],
      });
      await top.start();
      using bus = await top.events();
      const settings = { grains: { ticket: 4711 }, autosign_grains: ["ticket", "missing"] };
      const minion = await new MinionHost({ software, id: "web", master: top, settings }).launch();
      await until("a pending key", () => top.keysIn("minions_pre").includes("web"));
      writeFiles(top.root, { "grains/ticket": "4711\n" });
      chmodSync(join(top.root, "grains/ticket"), 0o644);
      await untilAnswering(top, [minion]);
      expect([top.keysIn("minions"), top.keysIn("minions_pre")]).toEqual([["web"], []]);
      const shownAt = (act: string) =>
        until(`a sign-in with ${act}`, () => bus.tagged("salt/auth").find(({ data }) => data.act === act));
      expect((await shownAt("pend")).data.autosign_grains).toEqual({ ticket: 4711, missing: null });
      expect((await shownAt("accept")).data).not.toHaveProperty("autosign_grains");
    });
  });
}
