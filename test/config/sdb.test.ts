import { afterAll, beforeAll, expect, test } from "bun:test";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { loadMaster, loadMasterForTools, loadMinion } from "../../src/config/load.ts";
import { RELEASES } from "../support/releases.ts";
import { stockProgram } from "../support/stock.ts";
import { describeWithSalt } from "../support/suite.ts";
import { Reference } from "../wire/reference.ts";
import { folderWith, mistakesIn } from "./folder.ts";

const ENV = { BRINE_TEST_PORT: "5506", BRINE_TEST_SECRET: "hunter2" };
const FROM_ENV = "osenv: {driver: env}\n";

beforeAll(() => void Object.assign(process.env, ENV));
afterAll(() => {
  for (const name of Object.keys(ENV)) delete process.env[name];
});

test("the env driver needs no Salt, for a daemon or a command, at any depth", () => {
  const dir = folderWith({
    master: `${FROM_ENV}ret_port: sdb://osenv/BRINE_TEST_PORT\nenv_order: [a, sdb://osenv/BRINE_TEST_SECRET]`,
    minion: `${FROM_ENV}id: m\ngrains: {deep: {er: sdb://osenv/BRINE_TEST_SECRET}}`,
  });
  const expected = { ret_port: 5506, env_order: ["a", "hunter2"] };
  expect(loadMaster(dir)).toMatchObject({ settings: expected, ignored: [] });
  expect(loadMasterForTools(dir)).toMatchObject(expected);
  expect(loadMinion(dir).settings.grains).toEqual({ deep: { er: "hunter2" } });
});

test("a variable that is not set leaves the setting unset, which is no password", () => {
  expect(loadMaster(folderWith({ master: `${FROM_ENV}ret_port: sdb://osenv/BRINE_UNSET` })).settings.ret_port).toBe(
    4506,
  );
  const master = `${FROM_ENV}sharedsecret: sdb://osenv/BRINE_UNSET\nexternal_auth: {sharedsecret: {}}`;
  expect(mistakesIn(loadMaster, { master })).toEqual([expect.stringContaining("the setting sharedsecret is missing")]);
});

test("a mistake does not show what was looked up", () => {
  expect(mistakesIn(loadMaster, { master: `${FROM_ENV}ret_port: sdb://osenv/BRINE_TEST_SECRET` })).toEqual([
    "master:2: ret_port: expected a port from 1 to 65535, but found another value in sdb",
  ]);
});

test("a URI without a profile is a mistake as a whole value, and stays text inside one", () => {
  expect(mistakesIn(loadMaster, { master: "key_pass: sdb://vault/key" })).toEqual([
    expect.stringContaining("master:1: key_pass: sdb://vault/key is not sdb://PROFILE/KEY with a profile"),
  ]);
  const { settings } = loadMaster(folderWith({ master: "env_order: [sdb://vault/key]" }));
  expect(settings.env_order).toEqual(["sdb://vault/key"]);
});

test("without Salt, another driver is a mistake only where Brine needs the value", () => {
  const profile = "vault: {driver: vault}\n";
  expect(mistakesIn(loadMaster, { master: `${profile}mysql.pass: sdb://vault/db` })).toEqual([]);
  const master = `${profile}key_pass: sdb://vault/key`;
  expect(mistakesIn(loadMasterForTools, { master })).toEqual([]);
  expect(mistakesIn(loadMaster, { master })).toEqual([
    expect.stringContaining(
      "master:2: key_pass: cannot look up sdb://vault/key: its driver needs Salt, and there is none",
    ),
  ]);
});

const DRIVER = `
def get(key, profile=None):
    print("a driver that talks")
    if key == "broken":
        raise KeyError(profile["token"])
    return profile["token"]
`;

for (const release of RELEASES) {
  await describeWithSalt(`sdb through Salt ${release}`, [release], () => {
    const site = (settings: string) => ({
      master: `root_dir: $DIR\nbrine: {salt_python: ${stockProgram(release, "python")}}\n${settings}`,
      "values.yaml": "web: {port: 5506, order: [a, b], groups: {z: 'x*', a: [m, n]}}",
      "var/cache/salt/master/extmods/sdb/own.py": DRIVER,
    });
    const OWN = `${FROM_ENV}own: {driver: own, token: sdb://osenv/BRINE_TEST_SECRET}\n`;

    test("gives what Salt's loader gives, from its drivers and the site's own", async () => {
      const files = "files: {driver: yaml, files: [$DIR/values.yaml]}\n";
      const uses = ["ret_port: sdb://files/web:port", "env_order: sdb://files/web:order", "master_id: sdb://own/x"];
      const dir = folderWith(site(`${OWN}${files}${uses.join("\n")}\nnodegroups: sdb://files/web:groups`));
      const { ret_port, env_order, master_id, nodegroups } = loadMaster(dir).settings;
      const ours = { ret_port, env_order, master_id, nodegroups };
      expect(ours).toMatchObject({ ret_port: 5506, master_id: "hunter2" });
      expect(existsSync(join(dir, "var/cache/salt/master/extmods/sdb/__pycache__"))).toBe(false);

      const variables = Object.entries(ENV).map((pair) => pair.join("="));
      const script = join(import.meta.dir, "stock-reference.py");
      const salt = new Reference(["env", ...variables, stockProgram(release, "python"), script]);
      expect(await salt.call("master", dir, Object.keys(ours)).finally(() => salt.stop())).toEqual(ours);
    });

    test("a driver's failure is named, without its words", () => {
      expect(mistakesIn(loadMaster, site(`${OWN}key_pass: sdb://own/broken`))).toEqual([
        "master:5: key_pass: cannot look up sdb://own/broken: its driver is missing or failed (KeyError); try salt-run sdb.get",
      ]);
    });
  });
}
