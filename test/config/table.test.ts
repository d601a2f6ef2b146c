import { expect, spyOn, test } from "bun:test";
import { inspectConfig } from "../../src/config/load.ts";
import { Reader } from "../../src/config/reader.ts";
import { MASTER_VERDICTS } from "../../src/config/verdicts/master.ts";
import { namesOf, rowsFor } from "../../src/config/verdicts/table.ts";
import { folderWith } from "./folder.ts";

const { honoured, needsSalt, bridged } = MASTER_VERDICTS;

/** Some settings are asked for only beside another, or only with a value that can be used. */
const MASTER = `
syndic_master: top
external_auth: {sharedsecret: {}}
sharedsecret: secret
master_job_cache: brine
schedule: {up: {function: manage.up, hours: 1}}
output: json
output_indent: 2
state_output: terse
${"color cli_summary show_jid show_timeout strip_colors state_verbose state_tabular state_compress_ids".replaceAll(/(\w+) ?/g, "$1: True\n")}
${["diff", "profile", "pct", "exclude", "terse"].map((name) => `state_output_${name}: True`).join("\n")}
`;

function askedOfMaster(): Set<string> {
  const dir = folderWith({ master: MASTER, minion: "id: relay" });
  using get = spyOn(Reader.prototype, "get");
  using mapping = spyOn(Reader.prototype, "mapping");
  expect(inspectConfig(dir).mistakes).toEqual([]);
  const isMasters = (reader: unknown) => Bun.deepMatch({ file: `${dir}/master`, prefix: "" }, reader as object);
  return new Set(
    [get, mapping].flatMap(({ mock }) =>
      mock.calls.filter((_, at) => isMasters(mock.contexts[at])).map(([name]) => name),
    ),
  );
}

test("the settings that the table calls honoured are those that the readers ask for", () => {
  const asked = askedOfMaster();
  expect(honoured.flatMap(namesOf).filter((name) => !asked.has(name))).toEqual([]);
  // Brine reads some of the bridge's settings too, to know what to hand over.
  expect([...asked].filter((name) => rowsFor([...honoured, ...needsSalt, ...bridged], name).length === 0)).toEqual([]);
});

test("no row is hidden by an earlier one", () => {
  const rows = [...honoured, ...bridged, ...MASTER_VERDICTS.needless];
  const hidden = rows.flatMap((row) => namesOf(row).filter((name) => rowsFor(rows, name)[0] !== row));
  expect(hidden).toEqual([]);
});

test.each([
  ["keep_jobs: 1", "honoured"],
  ["fileserver_backend: [roots]", "honoured"],
  ["fileserver_backend: [roots, git]", "bridged"],
  ["engines: [{reactor: {}}]", "honoured"],
  ["engines: [reactor, {script: {cmd: x}}]", "bridged"],
  ["auth.ldap.server: ldap", "bridged"],
  ["alternative.mysql.host: db", "bridged"],
  ["etcd_one: {etcd.host: db}", "bridged"],
  ["secrets: {driver: vault}", "bridged"],
  ["osenv: {driver: env}", "honoured"],
  ["cache: localfs", "needless"],
  ["cache: redis", "ignored"],
  ["minimum_auth_version: 3", "needless"],
  ["sharedsecret: unused", "needless"],
  ["worker_threads: 20", "needless"],
  ["wroker_threads: 20", "unknown"],
] as const)("%s is %s", (master, verdict) => {
  expect(inspectConfig(folderWith({ master })).judged.map((each) => each.verdict)).toEqual([verdict]);
});

test("the options of the site's own modules are known by their names", () => {
  const { judged } = inspectConfig(
    folderWith({ master: "event_return: [audit]\naudit.url: x\naudit_key: x\nauditor: x" }),
  );
  expect(judged.map(({ verdict }) => verdict)).toEqual(["bridged", "bridged", "bridged", "unknown"]);
});
