import { beforeAll, expect, test } from "bun:test";
import { randomBytes } from "node:crypto";
import { SealedClient } from "../../bench/swarm/sealed-client.ts";
import { addressOf, brineMaster, brineRelay, brineTop, killHard, shareKeyPair } from "../support/brine-hosts.ts";
import { statusOf, untilStatus, warningCount } from "../support/control.ts";
import { MasterHost, TOP_SETTINGS } from "../support/master-host.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";
import { olderLink } from "../support/tree.ts";

const READ_THROUGH = { fileserver_backend: ["roots", "upstream"] };
const LARGE = randomBytes(1_300_000).toString("hex");

const downloadsOf = async (relay: MasterHost): Promise<unknown> =>
  ((await statusOf(relay)) as { upstream_files?: { downloads: number } }).upstream_files?.downloads;

describeDaemons("files from two tops, through two levels of relays", () => {
  const first = brineTop({}, "first");
  const second = new MasterHost({ software: "brine", id: "second", settings: TOP_SETTINGS, env: olderLink(1) });
  const syndic_master = [first, second].map(addressOf);
  const middle = brineRelay("middle", first, { ...READ_THROUGH, ...TOP_SETTINGS, syndic_master });
  const edge = brineRelay("edge", middle, READ_THROUGH);
  const publish = (files: Record<string, string>): void => {
    for (const top of [first, second]) writeFiles(top.fileRoot, files);
  };
  let minion: SealedClient;

  beforeAll(async () => {
    shareKeyPair(first, second);
    publish({ large: LARGE, shadowed: "top" });
    writeFiles(middle.fileRoot, { shadowed: "middle" });
    writeFiles(edge.fileRoot, { local: "edge" });
    await Promise.all([first.start(), second.start()]);
    for (const relay of [middle, edge]) await relay.start();
    await untilStatus(middle, "two uplinks", ({ uplinks }) => uplinks.every(({ state }) => state === "brine"));
    minion = await SealedClient.signIn(edge, "web1");
  });

  test("each level fetches a file once, however many ask", async () => {
    const copies = await Promise.all(Array.from({ length: 10 }, () => minion.download("large")));
    expect(copies.filter((copy) => copy === LARGE)).toHaveLength(10);
    expect([await downloadsOf(edge), await downloadsOf(middle)]).toEqual([1, 1]);
  });

  test("the nearest file wins, and an edit at the top is seen at once", async () => {
    expect(await minion.ask("_file_list")).toEqual(["large", "local", "shadowed"]);
    expect([await minion.download("shadowed"), await minion.download("new")]).toEqual(["middle", undefined]);
    publish({ new: "new" });
    expect(await minion.ask("_file_list")).toContain("new");
    expect(await minion.download("new")).toBe("new");
  });

  test("a request that waits for the top goes on through a restart in place", async () => {
    publish({ awaited: "awaited" });
    for (const top of [first, second]) top.kill("SIGSTOP");
    const download = minion.download("awaited");
    await untilStatus(middle, "a request", ({ queues }) => queues.content?.bytes);
    await edge.restartInPlace();
    for (const top of [first, second]) top.kill("SIGCONT");
    expect(await download).toBe("awaited");
  });

  test("the second top takes over from the first", async () => {
    await killHard(first);
    publish({ later: "later" });
    expect(await minion.download("later")).toBe("later");
    expect(await warningCount(middle, "last good answers")).toBe(0);
  });

  test("a relay goes on serving with nothing above it, even after a crash", async () => {
    const listed = await minion.ask("_file_list");
    await killHard(second);
    expect(await minion.ask("_file_list")).toEqual(listed);
    for (const relay of [middle, edge]) await killHard(relay);
    await edge.launch();
    expect(await minion.ask("_file_list")).toEqual(listed);
    expect((await minion.download("large")) === LARGE).toBe(true);
  });

  test("a master with none above it refuses the backend", async () => {
    const { code, stderr } = await brineMaster(READ_THROUGH).brine("master");
    expect([code !== 0, stderr]).toEqual([true, expect.stringContaining("upstream needs a master above")]);
  });
});
