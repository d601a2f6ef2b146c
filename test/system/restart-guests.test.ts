import { expect, test } from "bun:test";
import { chmodSync } from "node:fs";
import { brineMaster } from "../support/brine-hosts.ts";
import { run } from "../support/command.ts";
import { untilReaders } from "../support/event-writer.ts";
import { canBecomeNobody, NEEDS_ROOT, NOBODY_UID } from "../support/nobody.ts";
import { RawSocket } from "../support/raw-socket.ts";
import { describeDaemons } from "../support/suite.ts";

describeDaemons("another user's event reader", () => {
  test.skipIf(!canBecomeNobody)(`is kept by a restart only while guests have access ${NEEDS_ROOT}`, async () => {
    const master = await brineMaster({ publisher_acl: { nobody: ["test.ping"] } }).start();
    chmodSync(master.root, 0o755);
    const script = `
      process.setuid(${NOBODY_UID});
      await Bun.connect({ unix: ${JSON.stringify(master.eventSocket)}, socket: { data() {}, close: () => process.exit(7) } });`;
    const guest = run([process.execPath, "-e", script]);
    using own = await RawSocket.connect(master.eventSocket);
    await untilReaders(master, 2);
    expect(await master.restartInPlace()).toMatchObject({ kept: 2 });

    master.configure("master", { publisher_acl: undefined });
    expect(await master.restartInPlace()).toMatchObject({ kept: 1 });
    expect([(await guest).code, own.open]).toEqual([7, true]);
  });
});
