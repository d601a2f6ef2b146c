/** The real world, to be looked at and not changed. What would be changed is only checked. */
import { accessSync, constants, existsSync } from "node:fs";
import { dirname, sep } from "node:path";
import type { Address, Files, Io, Network } from "./io.ts";

function checkMayCreate(path: string): void {
  let folder = dirname(path);
  while (!existsSync(folder)) folder = dirname(folder);
  accessSync(`${folder}/`, constants.W_OK);
}

function sandboxedFiles(files: Files, scratch: string): Files {
  const inside = (path: string): boolean => (path + sep).startsWith(scratch + sep);
  const only =
    <Rest extends unknown[]>(change: (path: string, ...rest: Rest) => Promise<void>, check?: (path: string) => void) =>
    async (path: string, ...rest: Rest): Promise<void> =>
      inside(path) ? change(path, ...rest) : check?.(path);
  return {
    ...files,
    write: only(files.write, checkMayCreate),
    writeFrom: only(files.writeFrom, checkMayCreate),
    makeDirectory: only(files.makeDirectory, (path) => existsSync(path) || checkMayCreate(path)),
    setMode: only(files.setMode),
    setOwner: only(files.setOwner),
    move: only(files.move),
    remove: only(files.remove),
    watch: () => () => {},
  };
}

function sandboxedNetwork(network: Network, held: Address[]): Network {
  function check(address: Address): void {
    if ("path" in address) {
      if (!held.some((other) => "path" in other && other.path === address.path)) checkMayCreate(address.path);
      return;
    }
    // A port that is held will be given up, so only its interface is in question.
    const port = held.some((other) => "port" in other && other.port === address.port) ? 0 : address.port;
    network.listen({ ...address, port }, () => ({ data() {}, drain() {}, closed() {} })).close();
  }
  return {
    listen(address) {
      check(address);
      return { close() {} };
    },
    connect: () => Promise.reject(new Error("a rehearsal makes no connections")),
  };
}

/** Only the folder `scratch` can be written to. `held` are the addresses of the daemon that is to be replaced. */
export const sandbox = (io: Io, scratch: string, held: Address[]): Io => ({
  ...io,
  rehearsal: true,
  children: {
    ...io.children,
    spawn() {
      throw new Error("a rehearsal starts no programs");
    },
  },
  files: sandboxedFiles(io.files, scratch),
  network: sandboxedNetwork(io.network, held),
});
