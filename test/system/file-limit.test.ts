import { afterAll, beforeAll, expect, test } from "bun:test";
import { CuttableLink } from "../../bench/proxy.ts";
import { Swarm } from "../../bench/swarm/swarm.ts";
import { FULL, NEARLY_FULL } from "../../src/link/down/capacity/seats.ts";
import { IDLE } from "../../src/link/down/capacity/turnstile.ts";
import { pack } from "../../src/wire/msgpack.ts";
import { brineTop, untilPeers } from "../support/brine-hosts.ts";
import { succeeded } from "../support/command.ts";
import { call, statusOf, untilStatus, untilWarned, warningCount } from "../support/control.ts";
import { errorsOf, logged } from "../support/logged.ts";
import { RawSocket } from "../support/raw-socket.ts";
import { RelayHost } from "../support/relay-host.ts";
import { writeFiles } from "../support/scratch.ts";
import { describeDaemons } from "../support/suite.ts";
import { until } from "../support/until.ts";

const FILES_MAX = 300;
const SEATS = 100;

describeDaemons("a relay with few files", () => {
  const top = brineTop();
  const link = new CuttableLink(top);
  const relay = new RelayHost({
    software: "brine",
    master: top,
    filesMax: FILES_MAX,
    settings: { syndic_master_port: link.retPort },
    minionSettings: { publish_port: link.publishPort },
  });
  const stack = new DisposableStack();
  const options = { port: relay.retPort, replySeconds: [60, 60] } as const;
  let held: Swarm;
  let leavers: Swarm;
  let newcomers: Swarm;

  async function expectServed(): Promise<void> {
    const ids = [...held.ids, ...leavers.ids];
    expect(Object.values(await call(top, ids, "test.ping"))).toEqual(ids.map(() => true));
    expect(newcomers.subscribed).toBe(0);
    expect(relay.log()).not.toContain("EMFILE");
    expect(errorsOf(relay)).toEqual([]);
  }

  beforeAll(async () => {
    stack.use(link);
    writeFiles(relay.fileRoot, { motd: "hello" });
    await top.start();
    await relay.start();
    writeFiles(relay.pkiDir, { "minions/retired": "a key" });
  });
  afterAll(() => stack.dispose());

  test("warns before its limit, and names the cure", async () => {
    held = stack.use(await Swarm.start({ ...options, minions: SEATS - 15, transport: "zeromq" }));
    expect(await warningCount(relay, NEARLY_FULL)).toBe(0);
    leavers = stack.use(await Swarm.start({ ...options, minions: 15, transport: "tcp", prefix: "leaver" }));
    await untilWarned(relay, NEARLY_FULL);
    expect(logged(relay, "LimitNOFILE")[0]).toMatchObject({ minions_max: SEATS, files_max: FILES_MAX });
    expect(await warningCount(relay, FULL)).toBe(0);
    expect(await statusOf(relay)).toMatchObject({
      capacity: { minions: SEATS, limit: SEATS },
      open_files: { limit: FILES_MAX },
    });
  });

  test("turns newcomers away without filing their keys, and serves those that it has", async () => {
    newcomers = stack.use(await Swarm.launch({ ...options, minions: 40, prefix: "new" }));
    await untilWarned(relay, FULL, 40);
    expect(logged(relay, FULL).length).toBeLessThan(10);
    expect(relay.keysIn("minions").filter((id) => id.startsWith("new"))).toEqual([]);
    await expectServed();
  });

  test("closes a subscription that comes without a sign-in, beyond a few spare seats", async () => {
    using sockets = new DisposableStack();
    const strangers = await Promise.all(Array.from({ length: 50 }, () => RawSocket.connect(relay.publishPort)));
    for (const stranger of strangers) sockets.use(stranger);
    await until("the strangers to be closed", () => strangers.filter(({ open }) => open).length <= 4);
    sockets.dispose();
    await untilStatus(relay, "no stranger", ({ stock_subscribers }) => stock_subscribers === SEATS);
    await expectServed();
  });

  test("lets all of its minions sign in and fetch files at once, past idle connections", async () => {
    using sockets = new DisposableStack();
    for (let count = 0; count < 100; count++) sockets.use(await RawSocket.connect(relay.retPort));
    const before = held.ledger.counts.signIns;
    succeeded(await relay.key(["-y", "-d", "retired"]));
    await expectServed();
    expect(held.ledger.counts.signIns - before).toBe(held.ids.length);
    expect(await warningCount(relay, IDLE)).toBeGreaterThan(0);

    const fetch = { cmd: "_serve_file", path: "motd", saltenv: "base" };
    expect(await Promise.all(held.minions.map((minion) => minion.send([fetch, { loc: pack(0) }])))).not.toContain(
      false,
    );
  });

  test("connects upward again, and restarts in place, while connections wait for a file", async () => {
    using sockets = new DisposableStack();
    for (let count = 0; count < 200; count++) sockets.use(await RawSocket.connect(relay.retPort));
    link.cut();
    await untilPeers(top, 0);
    link.heal();
    await untilPeers(top, 1);
    const before = held.ledger.counts.signIns;
    expect((await relay.restartInPlace()).kept).toBeGreaterThanOrEqual(2 * SEATS);
    await untilWarned(relay, FULL);
    await expectServed();
    expect(held.ledger.counts.signIns).toBe(before);
  });

  test("takes newcomers on as others leave, and no more than that", async () => {
    leavers.stop();
    await until("the seats to be taken", () => newcomers.subscribed >= leavers.ids.length);
    await untilWarned(relay, FULL, (await warningCount(relay, FULL)) + 25);
    expect(newcomers.subscribed).toBe(leavers.ids.length);
  });
});
