import { expect, test } from "bun:test";
import { detectHabits } from "../../src/control/events/reader-habits.ts";
import type { Reading } from "../../src/flow/bus.ts";
import { files } from "../../src/io/files.ts";

test.each<[string, Reading["command"]]>([
  ["/opt/saltstack/salt/bin/python3.10\0/usr/bin/salt\0*\0test.ping\0", "plain"],
  ["/usr/bin/python3 -s /usr/bin/salt web* state.apply", "plain"],
  ["python3\0/usr/bin/salt\0--out=json\0*\0test.ping\0", "formatted"],
  ["python3\0/usr/bin/salt\0*\0test.ping\0--summary\0", "formatted"],
  ["python3\0/usr/bin/salt-run\0state.event\0", undefined],
  ["exporter\0--config\0/etc/salt\0--verbose\0", undefined],
])("a reader started as %j is the command: %p", async (cmdline, command) => {
  const read = async (path: string) => (path === "/proc/7/cmdline" ? Buffer.from(cmdline) : undefined);
  expect((await detectHabits({ ...files, read }, 7)).command).toBe(command);
});

test.each([
  ["python3 /usr/bin/salt web1 test.ping", true],
  ["python3 /opt/brine/salt/bridge/main.py {}", true],
  ["python3 /usr/bin/salt-run state.event", false],
])("whether `%s` of Salt 3007 waits for its own jobs, and so is nudged after any burst", async (cmdline, waits) => {
  const texts: Record<string, string> = {
    "/proc/7/cmdline": cmdline,
    "/proc/7/maps": "/lib/site-packages/zmq.so",
    "/proc/7/root/lib/site-packages/salt/_version.txt": "3007.16",
  };
  const read = async (path: string) => Buffer.from(texts[path] ?? "");
  expect(await detectHabits({ ...files, read }, 7)).toMatchObject({ dozes: true, waits });
});
