/** The same cases on the real outside world and on the fake, so that the fake stays truthful. */
import { describe } from "bun:test";
import { system } from "../../../src/io/system.ts";
import { freePort, LOOPBACK } from "../../support/ports.ts";
import { scratchFolder } from "../../support/scratch.ts";
import { until } from "../../support/until.ts";
import { filesContract } from "./files-contract.ts";
import { networkContract } from "./network-contract.ts";
import type { Stage } from "./stage.ts";
import { World } from "./world.ts";

const real = (): Stage => ({
  server: system,
  client: system,
  folder: scratchFolder(),
  tcpAddress: () => ({ host: LOOPBACK, port: freePort() }),
  until,
  finish: (work) => work,
});

function simulated(): Stage {
  const world = new World(1);
  const machine = world.machine("server");
  machine.disk.makeDirectory("/scratch", 0o700);
  return {
    server: machine.start().io,
    client: world.machine("client").start().io,
    folder: "/scratch",
    tcpAddress: () => ({ host: "server", port: 4506 }),
    until: (what, condition) => world.until(what, condition),
    finish: (work) => world.finish(work),
  };
}

describe.each([
  ["real", real],
  ["simulated", simulated],
])("the %s world", (_name, open) => {
  networkContract(open);
  filesContract(open);
});
