import { expect, test } from "bun:test";
import { loadMaster, loadMinion, loadSyndic } from "../../src/config/load.ts";
import { mistakesIn } from "./folder.ts";

test("one run names the file, line and setting of every mistake", () => {
  expect(
    mistakesIn(loadMaster, {
      master: "# Ports\nret_port: 70000\ninclude: more\nbrine:\n  memroy: 1GiB\n",
      "master.d/roots.conf": "file_roots:\n  base:\n    - /srv/a\n    - [/srv/b]\n",
      more: "\n\ntransport: ws\n",
    }),
  ).toEqual([
    "master:2: ret_port: expected a port from 1 to 65535, but found 70000",
    "master:5: brine.memroy: no such setting; did you mean memory?",
    "master.d/roots.conf:4: file_roots.base: expected a path, but found a list",
    'more:3: transport: expected zeromq or tcp, but found "ws"',
  ]);
});

// biome-ignore format: a table
test.each([
  ["order_masters: 'False'", '1: order_masters: expected True or False, without quotes, but found "False"'],
  ["auto_accept: 1", "1: auto_accept: expected True or False"],
  ["timeout: -1", "1: timeout: expected a number of seconds"],
  ["timeout: 5s", "1: timeout: expected a number of seconds"],
  ["ret_port: 4506\u200b", '1: ret_port: expected a port from 1 to 65535, but found "4506<U+200B>"'],
  ["publish_port: 4506", "1: publish_port: publish_port and ret_port must differ"],
  ["file_roots:\n  base: /srv/salt", "2: file_roots.base: expected a list of folders"],
  ["file_ignore_regex:\n  - ok\n  - '('", "3: file_ignore_regex: expected a regular expression"],
  ["timeout: 1\n\ntimeout: 2", "3: timeout: already set on line 1"],
  ["pki_dir: sdb://vault/pki", "1: pki_dir: sdb://vault/pki is not sdb://PROFILE/KEY with a profile"],
  ["brine: on", "1: brine: expected a mapping, but found true"],
  ["brine:\n  zzz: 1", "2: brine.zzz: no such setting; there are store, store_limit"],
  ["brine:\n  memory: 512", "2: brine.memory: expected a size such as 512MiB or a share such as 25%, of at least 16MiB"],
  ["brine:\n  store_limit: 50%", "2: brine.store_limit: expected a size"],
  ["brine:\n  heartbeat_seconds: 0", "2: brine.heartbeat_seconds: expected a number of seconds above 0"],
  ["brine:\n  event_bus: {interface: '*'}", "2: brine.event_bus: needs a port"],
  ["brine:\n  event_bus: {port: 4505}", "2: brine.event_bus: needs a port other than"],
  ["brine:\n  forward_events:\n    burst: 0", "3: brine.forward_events.burst: expected a whole number"],
])("the bad value in %j", (master, start) => {
  expect(mistakesIn(loadMaster, { master })).toEqual([expect.stringContaining(`master:${start}`)]);
});

// biome-ignore format: a table
test.each([
  ["nodegroups:\n\tweb: a", "2: nodegroups: a tab is used to indent"],
  ["user: root\ntimeout:7", '2: timeout: expected "setting: value", with a colon and then a space'],
  ["user: root\ntimeout = 7\nkeysize: 2048", '2: timeout: expected "setting: value"'],
  ["timeout=7", '1: expected "setting: value"'],
  ["- timeout: 7", '1: expected lines of "setting: value"'],
  ["timeout: 7\n user: root", "1: timeout: either the next line is indented too far"],
  ["interface: ::", "1: interface: either the next line is indented too far, or this value has a colon"],
  ["file_roots:\n  base:\n    - /a\n   dev:\n    - /b", "4: file_roots: not valid YAML"],
  ["master_id: 'a\ntimeout: 1\nuser: 'root'", "1: master_id: not valid YAML: Missing closing"],
  ['file_ignore_regex:\n- "\\.git"', "2: file_ignore_regex: a backslash starts an escape"],
  ["file_ignore_glob:\n  - *.pyc", "2: file_ignore_glob: *.pyc names no earlier anchor; quote"],
  ["user: !vault abc", '1: user: the YAML tag "!vault" is unknown'],
  ["user: {{ name }}", "1: user: a key must be a single value; Jinja is not rendered here"],
  ["{% if a %}\ntimeout: 1\n{% endif %}", "1: Jinja is not rendered here"],
  ["```yaml\ntimeout: 1\n```", "1: a Markdown code fence"],
  ["user: root\n<<<<<<< HEAD\ntimeout: 1", "2: a merge conflict"],
  ["timeout: 1\n---\nuser: root", "2: a second YAML document"],
  ["timeout:\u00a07\nuser: root", "1: timeout: the line holds an invisible character, U+00A0"],
  ["timeout:\u00a07", "1: the line holds an invisible character, U+00A0"],
  ["publisher_acl_blacklist:\n\u00a0users: [bob]", "2: <U+00A0>users: the name holds an invisible character"],
  ["timeout: 7\n\ufeffopen_mode: True", "2: <U+FEFF>open_mode: the name holds an invisible character"],
  ["open_mode\u200b: True", "1: open_mode<U+200B>: the name holds an invisible character"],
])("the slip in %j", (master, start) => {
  expect(mistakesIn(loadMaster, { master })).toEqual([expect.stringContaining(`master:${start}`)]);
});

test.each([
  ["latin1", "master:2: the text is not UTF-8; save the file as UTF-8"],
  ["utf16le", "master:1: the text is UTF-16 or binary; save the file as UTF-8"],
] as const)("a file saved as %s", (encoding, mistake) => {
  expect(mistakesIn(loadMaster, { master: Buffer.from("timeout: 7\n# café\n", encoding) })).toEqual([mistake]);
});

test("aliases cannot fill the memory", () => {
  const levels = Array.from({ length: 9 }, (_, at) => `a${at + 1}: &a${at + 1} [${`*a${at},`.repeat(10)}]`);
  const minion = ["a0: &a0 [x]", ...levels].join("\n");
  expect(mistakesIn(loadMinion, { minion })[0]).toBe("minion:7: a6: aliases expand to too many values");
});

test("a setting in a broken file is not also reported as missing", () => {
  expect(mistakesIn(loadSyndic, { master: "syndic_master: top\nnodegroups:\n\tweb: a" })).toEqual([
    "master:3: nodegroups: a tab is used to indent; YAML allows only spaces",
  ]);
});

test("-c must name a folder", () => {
  expect(mistakesIn((dir) => loadMaster(`${dir}/none`), {})).toEqual(["none: no such config folder"]);
  expect(mistakesIn((dir) => loadMaster(`${dir}/master`), { master: "" })).toEqual([
    "master: not a config folder that can be read",
  ]);
});
