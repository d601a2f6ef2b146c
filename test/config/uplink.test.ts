import { expect, test } from "bun:test";
import { loadMinion, loadSyndic } from "../../src/config/load.ts";
import { guessId } from "../../src/config/minion-id.ts";
import { type ConfigFiles, folderWith, mistakesIn } from "./folder.ts";

const uplinkOf = (files: ConfigFiles) => loadMinion(folderWith(files)).settings.uplink;

test.each([
  ["top", "top", 4600],
  ["top.example.com:5506", "top.example.com", 5506],
  ["10.0.0.1:5506", "10.0.0.1", 5506],
  ["2001:db8::1", "2001:db8::1", 4600],
  ["[2001:db8::1]", "2001:db8::1", 4600],
  ["[::1]:5506", "::1", 5506],
])("the master %s", (name, host, port) => {
  expect(uplinkOf({ minion: `master: "${name}"\nmaster_port: 4600` }).masters).toEqual([{ name, host, port }]);
});

test.each(["top:0", "top:http", "tcp://top:4506", "a, b", "[]", "''", "'[top]:1'"])("%s is no master", (value) => {
  expect(mistakesIn(loadMinion, { minion: `master: ${value}` })).toEqual([
    expect.stringContaining("minion:1: master: expected "),
  ]);
});

test("a list names each master once", () => {
  expect(uplinkOf({ minion: "master: [b, 'a:1', b]" }).masters.map(({ name }) => name)).toEqual(["b", "a:1"]);
});

test("the publish port comes from the sign-in reply unless it is set", () => {
  expect(["", "publish_port: 5505"].map((minion) => uplinkOf({ minion }).publish_port)).toEqual([undefined, 5505]);
});

test("a syndic takes its masters from the master's file, and its identity from the minion's", () => {
  const { settings, ignored } = loadSyndic(
    folderWith({
      master: "syndic_master: [a, 'b:7']\nsyndic_master_port: 5506\nsyndic_finger: AB:CD\npki_dir: /master",
      minion: "id: relay\nmaster: localhost\nmaster_finger: 'ee:ff'\npki_dir: /minion\ntransport: tcp",
    }),
  );
  expect(ignored).toEqual([]);
  expect(settings).toMatchObject({
    master: { pki_dir: "/master", transport: "zeromq" },
    uplink: {
      id: "relay",
      pki_dir: "/minion",
      transport: "tcp",
      master_finger: "ab:cd",
      pinned_key_file: "syndic_master.pub",
      masters: [
        { host: "a", port: 5506 },
        { host: "b", port: 7 },
      ],
    },
  });
});

test("a syndic needs a master above it", () => {
  expect(mistakesIn(loadSyndic, { master: "" })).toEqual([expect.stringContaining("master: syndic_master: not set")]);
});

test.each([
  ["id: web1", "web1"],
  ["id: 1234", "1234"],
  ["id: 10.0", "10.0"],
  ["", "cached"],
  ["append_domain: example.com", "cached.example.com"],
])("the id with %j", (setting, id) => {
  const files = { minion: `root_dir: $DIR\n${setting}`, "etc/salt/minion_id": "\ufeffcached \r\nmore" };
  expect(uplinkOf(files).id).toBe(id);
});

test.each(["../up", ".hidden", "a\\b", "x".repeat(256)])("an id that cannot name a key file is a mistake: %#", (id) => {
  expect(mistakesIn(loadMinion, { minion: `id: ${id}` })).toEqual([
    expect.stringContaining("minion:1: id: expected an id"),
  ]);
});

test.each([
  ["web", "127.0.0.1 localhost\n127.0.1.1 web.example.com web # own", "web.example.com"],
  ["web", "127.0.0.1 localhost.localdomain web", "web"],
  ["localhost", "127.0.0.1 localhost box", "box"],
  ["localhost", "127.0.0.1 localhost", "10.0.0.1"],
])("the id of host %s with the hosts file %j", (host, hostsFile, id) => {
  expect(guessId(host, hostsFile, ["10.0.0.2", "10.0.0.1"])).toBe(id);
});
