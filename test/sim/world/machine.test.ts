import { expect, test } from "bun:test";
import { KeyPair } from "../../../src/wire/public-key.ts";
import { World } from "./world.ts";

function started() {
  const world = new World(1);
  const machine = world.machine("host");
  const process = machine.start();
  return { world, machine, process, ...process.io };
}

test("a killed process's timers, pending I/O and log fall silent, and its neighbour's do not", async () => {
  const { world, machine, process, clock, files } = started();
  const fired: string[] = [];
  clock.after(10, () => fired.push("timer"));
  clock.soon(() => fired.push("soon"));
  files.write("/file", "", { mode: 0o600 }).then(() => fired.push("write"));
  machine.start("other").io.clock.after(10, () => fired.push("neighbour"));
  process.kill();
  process.log.info("from the grave");
  await world.run(1000);
  expect([fired, machine.disk.find("/file")]).toEqual([["neighbour"], undefined]);
  expect(world.journal.text()).not.toContain("grave");
});

test("a frozen process's timers fire late, in order, and can still be cancelled", async () => {
  const { world, machine, clock } = started();
  const fired: number[] = [];
  const cancel = clock.after(30, () => fired.push(30));
  clock.after(20, () => fired.push(20));
  clock.after(10, () => fired.push(10) && cancel());
  machine.freeze();
  await world.run(1000);
  expect(fired).toEqual([]);
  machine.thaw();
  await world.run(0);
  expect(fired).toEqual([10, 20]);
});

test("the wall clock jumps, and the steady clock follows it only at the next start", async () => {
  const { world, machine, clock } = started();
  const start = clock.now();
  machine.jumpClock(-5000);
  await world.run(100);
  expect([clock.now() - start, clock.steady() - start]).toEqual([-4900, 100]);
  expect(machine.start().io.clock.steady() - start).toBe(-4900);
});

test("a power cut keeps durable and old writes, and loses or empties the others", async () => {
  const { world, machine, files } = started();
  const write = (path: string, durable = false) => world.finish(files.write(path, "new", { mode: 0o600, durable }));
  machine.disk.put("/replaced", "old");
  await write("/aged");
  await world.run(31_000);
  await write("/named");
  await write("/durable", true);
  await write("/replaced");
  await write("/recent");
  machine.powerCut();
  const contents = ["aged", "named", "durable", "replaced", "recent"].map((name) => machine.disk.find(`/${name}`));
  expect(contents.map((inode) => inode?.data.toString())).toEqual(["new", "", "new", "old", undefined]);
});

test("a full disk refuses writes, and still reads and removes", async () => {
  const { world, machine, files } = started();
  machine.disk.put("/file", "old");
  machine.disk.full = true;
  expect(await world.finish(files.write("/file", "new", { mode: 0o600 })).catch((error) => error.code)).toBe("ENOSPC");
  expect(`${await world.finish(files.read("/file"))}`).toBe("old");
  await world.finish(files.remove("/file"));
  expect(machine.disk.find("/file")).toBeUndefined();
});

test("RSA gives distinct keys and real results", async () => {
  const { world, rsa } = started();
  const [pem, other] = await world.finish(Promise.all([rsa.generate(2048), rsa.generate(2048)]));
  expect(pem).not.toBe(other);
  const pair = new KeyPair(rsa, pem);
  const message = Buffer.from("message");
  for (const hash of ["sha1", "sha224", "sha1"] as const) {
    expect(pair.public.verify(hash, message, await world.finish(pair.sign(hash, message)))).toBe(true);
  }
  expect(pair.public.verifyX931(message, await world.finish(pair.signX931(message)))).toBe(true);
  expect(await world.finish(pair.decrypt("sha1", pair.public.encrypt("sha1", message)))).toEqual(message);
  expect(await world.finish(pair.decrypt("sha1", message)).catch((error) => error)).toBeInstanceOf(Error);
});

test("a command is reported, takes virtual time, and can be aborted", async () => {
  const { world, processes } = started();
  const starts: string[] = [];
  world.onShell = (machine, { command }) => void starts.push(`${machine.name}: ${command}`);
  const abort = new AbortController();
  const shell = (command: string) =>
    processes.shell({ shell: "sh", command, cwd: undefined, env: {}, outputBytesMax: 5, signal: abort.signal });
  expect(await world.finish(shell("sleep 20"))).toEqual({ output: Buffer.from("sleep"), bytesCut: 3, status: 0 });
  expect(world.nowMs).toBeWithin(20_000, 21_000);
  world.after(1000, () => abort.abort());
  expect(await world.finish(shell("sleep 900"))).toMatchObject({ status: -15 });
  expect(starts).toEqual(["host: sleep 20", "host: sleep 900"]);
});
