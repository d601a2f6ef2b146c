import { expect, test } from "bun:test";
import { every, sleep } from "../../../src/io/timing.ts";
import { Warnings } from "../../../src/observe/warnings.ts";
import { openSqliteStore } from "../../../src/store/sqlite/open.ts";
import { KeyPair } from "../../../src/wire/public-key.ts";
import type { Process } from "./machine.ts";
import { End } from "./stage.ts";
import { World } from "./world.ts";

const ADDRESS = { host: "server", port: 1 };
const STORE = { path: "/store.db", upstreams: [], bytesMax: 1e9, outboxBytesMax: 1e8, keepMs: 0, keepDelivered: true };

async function serve({ io, log, startStoreThread }: Process): Promise<void> {
  const store = await openSqliteStore({ io, log, warnings: new Warnings(log, io.clock) }, STORE, startStoreThread);
  const data = async ({ length }: Buffer): Promise<void> => {
    await store.setValue("last", String(length));
    log.info({ length, store: store.id }, "stored");
  };
  io.network.listen(ADDRESS, () => ({ data, drain() {}, closed: () => log.info("closed") }));
}

/** Sends ciphertext, which differs from run to run. */
async function chatter({ io, log }: Process): Promise<void> {
  const pair = new KeyPair(io.rsa, await io.rsa.generate(2048));
  log.info({ key: pair.public.pem }, "made a key");
  for (;;) {
    const end = await io.network.connect(ADDRESS, (pipe) => new End(pipe)).catch(({ code }) => log.warn(code));
    do {
      end?.pipe.write(pair.public.encrypt("sha1", io.random.bytes(8)));
      await sleep(io.clock, 1000 * io.random.fraction());
    } while (end && !end.closes);
  }
}

async function trace(seed: number): Promise<string> {
  using world = new World(seed);
  const [server, client] = [world.machine("server"), world.machine("client")];
  const restart = (stop: () => void) => () => {
    stop();
    void serve(server.start());
  };
  void serve(server.start());
  void chatter(client.start());
  const faults = [
    restart(() => server.kill()),
    restart(() => server.powerCut()),
    () => world.network.partition(server, client, world.prng.pick(["wait", "vanish"])),
    () => world.network.reset(server, client),
  ];
  for (let round = 0; round < 12; round++) {
    await world.run(5000);
    world.prng.pick(faults)();
    await world.run(2000);
    world.network.healAll();
  }
  return world.journal.text();
}

test("one seed gives the same trace twice, and another seed a different one", async () => {
  const first = await trace(7);
  expect(first).toContain("stored");
  expect(await trace(7)).toBe(first);
  expect(await trace(8)).not.toBe(first);
});

test("tasks run in order of time and then of creation, with promise chains settled in between", async () => {
  const world = new World(1);
  const times = Array.from({ length: 500 }, (_, index) => ({ index, ms: world.prng.integer(0, 50) }));
  const ran: typeof times = [];
  for (const time of times) {
    world.after(time.ms, async () => {
      for (let hop = 0; hop < time.index % 7; hop++) await Promise.resolve();
      ran.push(time);
    });
  }
  await world.run(50);
  expect(ran).toEqual(times.toSorted((a, b) => a.ms - b.ms));
});

test("a wait that comes to nothing names the seed and shows the log", async () => {
  const world = new World(42);
  const { io, log } = world.machine("host").start();
  every(io.clock, 400, () => log.warn({ peer: "top" }, "still waiting"));
  const message = await world.until("a miracle", () => false, 1000).catch((error) => error.message);
  expect(message).toStartWith("Seed 42 waited 1000 ms for a miracle");
  expect(message).toMatch(/0\.8000 host +warn +still waiting peer="top"$/);
});

test("a timer that throws, or a loop in which no time passes, ends the run", async () => {
  const world = new World(1);
  const { clock } = world.machine("host").start().io;
  clock.after(1, () => {
    throw new Error("a crash");
  });
  expect(await world.run(10).catch((error) => error.message)).toBe("a crash");
  const spin = (): void => clock.soon(spin);
  spin();
  expect(await world.run(10).catch((error) => error.message)).toContain("time stands still");
});
