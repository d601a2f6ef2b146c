import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { brineMaster, brineMinion, brineRelay } from "../support/brine-hosts.ts";
import type { Host } from "../support/host.ts";
import { logged } from "../support/logged.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";

/** As `file:line`, for the first line that has this text. */
function placeOf({ configDir }: Host, file: string, text: string): string {
  const path = join(configDir, file);
  const lines = readFileSync(path, "utf8").split("\n");
  return `${path}:${lines.findIndex((line) => line.includes(text)) + 1}`;
}

describeDaemons("a mistake in the config", () => {
  test("stops a master before it writes anything, and every one is named with its file, line and setting", async () => {
    const master = brineMaster({ timeout: "soon", brine: { memroy: "1GiB" } });
    writeFiles(master.configDir, { "master.d/tls.conf": "# Links\nssl:\n  keyfile: key.pem\n" });
    const { code, stderr } = await master.brine("master");
    expect(code).toBe(1);
    expect(stderr).toContain(`${placeOf(master, "master", "soon")}: timeout: `);
    expect(stderr).toContain(`${placeOf(master, "master", "memroy")}: brine.memroy: no such setting; did you mean`);
    expect(stderr).toContain(`${placeOf(master, "master.d/tls.conf", "ssl")}: ssl: not supported`);
    expect(readdirSync(master.root).sort()).toEqual(["etc", "srv"]);
  });

  test("is found in either file of a syndic", async () => {
    const relay = brineRelay("relay", brineMaster(), { syndic_master_port: 70_000 });
    relay.configure("minion", { keysize: "large" });
    const { code, stderr } = await relay.brine("syndic");
    expect(code).toBe(1);
    expect(stderr).toContain(`${placeOf(relay, "master", "70000")}: syndic_master_port: `);
    expect(stderr).toContain(`${placeOf(relay, "minion", "large")}: keysize: `);
  });

  test("stops a minion whose YAML is broken, with no stack trace", async () => {
    const minion = brineMinion("minion", brineMaster());
    writeFiles(minion.configDir, { "minion.d/grains.conf": "grains:\n  rack: 12\n role: web\n" });
    const { code, stderr } = await minion.brine("minion");
    expect(code).toBe(1);
    expect(stderr).toContain(placeOf(minion, "minion.d/grains.conf", "role"));
    expect(stderr).not.toContain(".ts:");
  });

  test("is only named if the setting is harmless", async () => {
    const master = await brineMaster({ pub_hwm: 5 }).start();
    const named = logged(master, "no effect").find(({ setting }) => setting === "pub_hwm");
    expect(`${named?.file}:${named?.line}`).toBe(placeOf(master, "master", "pub_hwm"));
  });
});
