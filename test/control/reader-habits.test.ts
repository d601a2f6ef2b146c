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
