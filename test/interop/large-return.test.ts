import { expect, test } from "bun:test";
import { join } from "node:path";
import { largeText } from "../../bench/large/sender.ts";
import { brineRelay, killHard } from "../support/brine-hosts.ts";
import { printedJson, succeeded } from "../support/command.ts";
import { untilStored } from "../support/control.ts";
import { untilAnswering } from "../support/jobs.ts";
import { MasterHost, TOP_SETTINGS } from "../support/master-host.ts";
import { MinionHost } from "../support/minion-host.ts";
import { describeWithSalt } from "../support/suite.ts";
import { matrix } from "./fleet.ts";

const BYTES = 50_000_000;

/** So that a failure does not print 50 MB. */
const digestOf = (value: unknown): string => `${String(value).length} ${Bun.SHA256.hash(String(value), "hex")}`;

const cases = matrix({
  covering: [["3008.4", "zeromq"] as const],
  full: (["3006.29", "3007.16", "3008.4"] as const).flatMap((release) =>
    (["zeromq", "tcp"] as const).map((transport) => [release, transport] as const),
  ),
});

for (const [software, transport] of cases) {
  await describeWithSalt(`a 50 MB return of a stock ${software} minion on ${transport}`, [software], () => {
    test("crosses a relay to brine exec and the store whole, and is trimmed only on the event sockets", async () => {
      const top = await new MasterHost({ software: "brine", id: "top", transport, settings: TOP_SETTINGS }).start();
      const relay = await brineRelay("relay", top).start();
      // A stock minion passes each return over its own event socket, and trims it there.
      const settings = { max_event_size: 2 * BYTES };
      const minion = await new MinionHost({ software, id: "minion", master: relay, settings }).start();
      await untilAnswering(top, [minion]);
      const text = largeText("any", BYTES);
      const path = join(minion.root, "large");
      await Bun.write(path, text);
      using atTop = await top.events();
      using atRelay = await relay.events();

      const outcome = succeeded(await top.exec(["--out=json", "-t", "120", "minion", "file.read", path]));
      expect(digestOf(printedJson(outcome).minion)).toBe(digestOf(text));

      const jid = String((await atTop.waitFor(/^salt\/job\/\d+\/new$/)).data.jid);
      for (const bus of [atRelay, atTop]) {
        const { data } = await bus.waitFor(`salt/job/${jid}/ret/minion`);
        expect(data).toMatchObject({ id: "minion", return: "VALUE_TRIMMED", success: true, fun_args: [path] });
      }

      for (const host of [minion, relay, top]) await killHard(host);
      await top.start();
      expect(digestOf((await untilStored(top, jid, ["minion"])).minion)).toBe(digestOf(text));
    });
  });
}
